// Package settings reads the operator's ConfigMap.
package settings

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// Settings are the values that can change while the operator runs.
type Settings struct {
	// SourceNodeLabel is the label in which a source names its node.
	SourceNodeLabel string
	// Strategies are tried for every pod, after its step's own.
	Strategies []Strategy

	// Limit is the fraction of a node that analysis may take. Outside 0 to 1 there is no budget.
	Limit float64
	// LimitAnnotation overrides Limit on a node.
	LimitAnnotation string
	// Slots is how many shares a budget has at first; Growth, the factor by which they multiply.
	Slots  int
	Growth float64
	// MinCPU, in millicores, and MinMemory, in bytes, are the least that a container is limited to.
	MinCPU, MinMemory int64
	// RequestShare has containers request their limit, and not the least that they may.
	RequestShare bool
	// RestartToResize permits a restart where a resize in place fails.
	RestartToResize bool

	// ExtraEnv is given to every analysis container.
	ExtraEnv map[string]string
	// ExtraEnvKnown is false while no good value has been read. The pods may well have been made
	// with one, so this must not restart them.
	ExtraEnvKnown bool
	// ListScheme is the scheme of list URLs: http or dynamic.
	ListScheme string

	// DeleteGrace is the grace period of a pod that is restarted for its size.
	DeleteGrace time.Duration
	// Quiet is how long a node's pods must have stayed the same before they grow back.
	Quiet time.Duration
	// Heartbeat is how often every node and waiting pod is checked regardless. Zero is never.
	Heartbeat time.Duration
	// LostAfter is how long a pod may be overdue in terminating on a lost node before it is given up.
	LostAfter time.Duration
}

const defaultQuiet = 10 * time.Second

// Default returns the settings that hold without a ConfigMap.
func Default() Settings {
	return Settings{
		SourceNodeLabel: "bitflow-nodename",
		Strategies:      []Strategy{SourceAffinity, First},
		Limit:           0.1,
		LimitAnnotation: "bitflow-resource-limit",
		Slots:           2,
		Growth:          2,
		MinCPU:          50,
		MinMemory:       64 << 20,
		ListScheme:      "http",
		DeleteGrace:     30 * time.Second,
		Quiet:           defaultQuiet,
		Heartbeat:       2 * time.Minute,
		LostAfter:       time.Minute,
	}
}

// Problem is an entry of the ConfigMap that was not applied.
type Problem struct {
	Key, Message string
}

// Read applies a ConfigMap's data. An absent key has its default; a bad value keeps what it was in last.
func Read(data map[string]string, last Settings) (Settings, []Problem) {
	next := Default()
	next.ExtraEnvKnown = true
	var problems []Problem
	unread := maps.Clone(data)
	for _, key := range keys {
		given := ""
		for _, name := range key.names {
			value, ok := data[name]
			if !ok {
				continue
			}
			delete(unread, name)
			if given != "" {
				if value != data[given] {
					problems = append(problems, Problem{name, fmt.Sprintf("is ignored: it is another name for %s, which is set too", given)})
				}
				continue
			}
			given = name
			if err := key.apply(value, &next, &last); err != nil {
				problems = append(problems, Problem{name, fmt.Sprintf("%v; the last good value stays", err)})
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unread)) {
		problems = append(problems, Problem{name, "is not a setting"})
	}
	return next, problems
}

type key struct {
	// names are the documented name, then its aliases.
	names []string
	apply func(value string, next, last *Settings) error
}

func setting[T any](field func(*Settings) *T, parse func(string) (T, error), names ...string) key {
	return key{names, func(value string, next, last *Settings) error {
		parsed, err := parse(value)
		if err != nil {
			parsed = *field(last)
		}
		*field(next) = parsed
		return err
	}}
}

var keys = []key{
	setting(func(s *Settings) *string { return &s.SourceNodeLabel }, parseKey, "external.source.label", "external.source.node.label"),
	setting(func(s *Settings) *[]Strategy { return &s.Strategies }, ParseStrategies, "scheduler", "schedulers"),
	setting(func(s *Settings) *float64 { return &s.Limit }, ParseLimit, "resource.limit"),
	setting(func(s *Settings) *string { return &s.LimitAnnotation }, parseKey, "resource.limit.node.annotation", "resource.limit.annotation"),
	setting(func(s *Settings) *int { return &s.Slots }, parseSlots, "resource.limit.slots", "resource.buffer.init"),
	setting(func(s *Settings) *float64 { return &s.Growth }, parseGrowth, "resource.limit.slots.grow", "resource.buffer.factor"),
	setting(func(s *Settings) *int64 { return &s.MinCPU }, parseCPU, "resource.min.cpu"),
	setting(func(s *Settings) *int64 { return &s.MinMemory }, parseMemory, "resource.min.memory"),
	setting(func(s *Settings) *bool { return &s.RestartToResize }, parseResize, "resource.resize"),
	setting(func(s *Settings) *bool { return &s.RequestShare }, parseRequest, "resource.request"),
	setting(func(s *Settings) *string { return &s.ListScheme }, parseScheme, "source.list.scheme"),
	setting(func(s *Settings) *time.Duration { return &s.DeleteGrace }, ParseDuration, "delete.grace.period"),
	setting(func(s *Settings) *time.Duration { return &s.Quiet }, parseQuiet, "pod.spawn.period", "state.validation.period"),
	setting(func(s *Settings) *time.Duration { return &s.Heartbeat }, parseHeartbeat, "reconcile.heartbeat", "state.validation.heartbeat"),
	setting(func(s *Settings) *time.Duration { return &s.LostAfter }, ParseDuration, "pod.lost.period"),
	{[]string{"extra.env"}, func(value string, next, last *Settings) (err error) {
		if next.ExtraEnv, err = ParseEnv(value); err != nil {
			next.ExtraEnv, next.ExtraEnvKnown = last.ExtraEnv, last.ExtraEnvKnown
		}
		return err
	}},
}
