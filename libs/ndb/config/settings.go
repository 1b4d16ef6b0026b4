package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	api "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/ndb/node"
	"bitflow.com/bitflow/libs/operator/naming"
)

// maxValue keeps a line of config.ini within what ndb_mgmd reads as one.
const maxValue = 900

var (
	parameter = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,63}$`)
	option    = regexp.MustCompile(`^[A-Za-z][-._A-Za-z0-9]{0,127}$`)
	modifier  = regexp.MustCompile(`^((loose|skip|disable|enable)-)*`)
)

// lookUp ignores case, as ndb_mgmd does.
func lookUp(settings api.Settings, name string) (string, bool) {
	for key, value := range settings {
		if strings.EqualFold(key, name) {
			return value.String(), true
		}
	}
	return "", false
}

// lines returns settings for config.ini, which has no quoting. So it refuses what would not stay text there.
func lines(field string, settings api.Settings) (text string, _ error) {
	seen := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		value, twin := new(settings[key]).String(), seen[strings.ToLower(key)]
		switch {
		case !parameter.MatchString(key):
			return "", fmt.Errorf("%s: %q is no name of a parameter", field, key)
		case twin != "":
			return "", fmt.Errorf("%s: %s and %s are the same parameter", field, twin, key)
		case value == "" || len(value) > maxValue || strings.Contains(value, "#") || strings.ContainsFunc(value, unicode.IsControl):
			return "", fmt.Errorf("%s.%s: a value has 1 to %d characters, and neither a # nor a line break", field, key, maxValue)
		}
		seen[strings.ToLower(key)] = key
		text += key + "=" + value + "\n"
	}
	return text, nil
}

// initialRestart are the parameters that a data node's files depend on. The schema names them too.
var initialRestart = map[string]int64{
	"NoOfFragmentLogParts": 4, "NoOfFragmentLogFiles": 16, "FragmentLogFileSize": 16 * mebibyte, "InitFragmentLogFiles": 0, "CompressedLCP": 0,
}

// Layout changes when the data nodes have to be wiped in turn. Another way to write a value, or its default, does not change it.
func Layout(settings api.Settings) string {
	values := maps.Clone(initialRestart)
	for name := range values {
		if text, set := lookUp(settings, name); set {
			values[name] = bytesOf(text)
			if slices.Contains([]string{"true", "yes", "y", "on", "full"}, strings.ToLower(text)) {
				values[name] = 1
			}
		}
	}
	return naming.Hash(fmt.Sprint(values))
}

// ServerSettings returns those for my.cnf, whose values the agent quotes.
func ServerSettings(settings api.Settings) (map[string]string, error) {
	texts := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		name := strings.TrimPrefix(strings.ReplaceAll(strings.ToLower(key), "_", "-"), "loose-")
		if !option.MatchString(key) {
			return nil, fmt.Errorf("%q is no name of an option", key)
		} else if slices.Contains(node.ReservedSettings, name) || slices.Contains(node.ReservedSettings, modifier.ReplaceAllString(name, "")) {
			return nil, fmt.Errorf("%s is set by Bitflow, and cannot be given", key)
		}
		texts[key] = new(settings[key]).String()
	}
	return texts, nil
}
