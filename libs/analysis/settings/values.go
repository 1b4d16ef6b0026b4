package settings

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Strategy is a way to choose a node.
type Strategy string

// The strategies.
const (
	SourceAffinity  Strategy = "sourceAffinity"
	First           Strategy = "first"
	Random          Strategy = "random"
	LeastContainers Strategy = "leastContainers"
	MostCPU         Strategy = "mostCPU"
	MostMemory      Strategy = "mostMem"
)

// ParseStrategies reads a list of strategies, separated by commas.
func ParseStrategies(list string) ([]Strategy, error) {
	var strategies []Strategy
	for name := range strings.SplitSeq(list, ",") {
		switch strategy := Strategy(strings.TrimSpace(name)); strategy {
		case SourceAffinity, First, Random, LeastContainers, MostCPU, MostMemory:
			strategies = append(strategies, strategy)
		case "least-occupied":
			strategies = append(strategies, LeastContainers)
		default:
			return nil, fmt.Errorf("%.80q is not one of sourceAffinity, first, random, leastContainers, mostCPU, mostMem", strategy)
		}
	}
	return strategies, nil
}

// ParsePairs reads "A=b,C=d".
func ParsePairs(list string) (map[string]string, error) {
	pairs := map[string]string{}
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimSpace(entry)
		if entry == "" {
			continue
		}
		name, value, ok := strings.Cut(entry, "=")
		if !ok {
			// The entry may be part of a password, and this ends up in an Event.
			return nil, fmt.Errorf("entry %d has no \"=\": write NAME=value, separated by commas", len(pairs)+1)
		}
		pairs[strings.TrimSpace(name)] = value
	}
	return pairs, nil
}

// ParseEnv reads "A=b,C=d" as environment variables.
func ParseEnv(list string) (map[string]string, error) {
	env, err := ParsePairs(list)
	if err != nil {
		return nil, err
	}
	return env, CheckEnv(env)
}

// CheckEnv reports a name that cannot be given to a container.
func CheckEnv(env map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if len(validation.IsEnvVarName(name)) > 0 {
			return fmt.Errorf("%.80q is not the name of a variable", name)
		}
	}
	return nil
}

// ParseLimit reads the fraction of a node that analysis may take.
func ParseLimit(value string) (float64, error) {
	number, ok := parseNumber(value)
	if !ok {
		return 0, fmt.Errorf("%.80q is not a fraction such as 0.1", value)
	}
	return number, nil
}

// ParseDuration reads a time that is not negative, in seconds or as a Go duration.
func ParseDuration(value string) (time.Duration, error) {
	duration, err := parseSignedDuration(value)
	if err == nil && duration < 0 {
		return 0, fmt.Errorf("%q is negative", value)
	}
	return duration, err
}

func parseSignedDuration(value string) (time.Duration, error) {
	text := strings.TrimSpace(value)
	if _, ok := parseNumber(text); ok {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%.80q is neither seconds nor a duration such as 90s or 10m", value)
	}
	return duration, nil
}

func parseQuiet(value string) (time.Duration, error) {
	duration, err := parseSignedDuration(value)
	if duration < 0 {
		return defaultQuiet, err
	}
	return duration, err
}

func parseHeartbeat(value string) (time.Duration, error) {
	duration, err := parseSignedDuration(value)
	if duration <= 0 {
		return 0, err
	}
	return max(duration, time.Second), nil
}

func parseNumber(value string) (float64, bool) {
	number, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}

func parseSlots(value string) (int, error) {
	slots, err := strconv.Atoi(strings.TrimSpace(value))
	if err != nil || slots < 1 || slots > 10000 {
		return 0, fmt.Errorf("%.80q is not a whole number from 1 to 10000", value)
	}
	return slots, nil
}

func parseGrowth(value string) (float64, error) {
	factor, ok := parseNumber(value)
	if !ok || factor < 1 || factor > 100 {
		return 0, fmt.Errorf("%.80q is not a factor from 1 to 100", value)
	}
	return factor, nil
}

var longExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)

// ParseQuantity is resource.ParseQuantity for untrusted text. That function, and comparisons of
// its result, take minutes over an exponent such as 1e-999999999.
func ParseQuantity(value string) (resource.Quantity, error) {
	if len(value) <= 64 && !longExponent.MatchString(value) {
		if quantity, err := resource.ParseQuantity(strings.TrimSpace(value)); err == nil {
			return quantity, nil
		}
	}
	return resource.Quantity{}, fmt.Errorf("%.80q is not a quantity such as 100m or 64Mi", value)
}

func parseCPU(value string) (int64, error) {
	quantity, err := parseQuantityWithin(value, "1m", "1k")
	return quantity.MilliValue(), err
}

func parseMemory(value string) (int64, error) {
	quantity, err := parseQuantityWithin(value, "4Mi", "1Ti")
	return quantity.Value(), err
}

func parseQuantityWithin(value, least, most string) (resource.Quantity, error) {
	quantity, err := ParseQuantity(value)
	if err == nil && (quantity.Cmp(resource.MustParse(least)) < 0 || quantity.Cmp(resource.MustParse(most)) > 0) {
		return resource.Quantity{}, fmt.Errorf("%q is not between %s and %s", value, least, most)
	}
	return quantity, err
}

func parseKey(value string) (string, error) {
	value = strings.TrimSpace(value)
	if len(validation.IsQualifiedName(value)) > 0 {
		return "", fmt.Errorf("%.80q cannot be the key of a label or annotation", value)
	}
	return value, nil
}

func parseResize(value string) (restart bool, err error) {
	value, err = either(value, "in-place", "restart")
	return value == "restart", err
}

func parseRequest(value string) (share bool, err error) {
	value, err = either(value, "minimum", "share")
	return value == "share", err
}

func parseScheme(value string) (string, error) { return either(value, "http", "dynamic") }

func either(value, one, other string) (string, error) {
	value = strings.TrimSpace(value)
	if value != one && value != other {
		return "", fmt.Errorf("%.80q is neither %s nor %s", value, one, other)
	}
	return value, nil
}
