package gather

import (
	"fmt"
	"hash/fnv"
	"maps"
	"strings"

	"bitflow.com/bitflow/libs/stream"
)

// sourceTag is what detect tells streams apart by, whatever other tags they have.
const sourceTag = "source"

// HostTags returns the tags for the samples of the host with these labels.
func HostTags(labels map[string]string) stream.Tags {
	tags := stream.NewTags(labels)
	if _, ok := tags.Get(sourceTag); ok || len(labels) == 0 {
		return tags
	}
	return tags.With(sourceTag, sourceOf(tags))
}

// withoutSource undoes HostTags, so that a host leaves with the labels that it came with.
func withoutSource(tags stream.Tags) stream.Tags {
	pairs := maps.Collect(tags.All())
	source := pairs[sourceTag]
	delete(pairs, sourceTag)
	if others := stream.NewTags(pairs); sourceOf(others) == source {
		return others
	}
	return tags
}

// sourceOf gives different hosts different names. An OTLP resource may have dozens of attributes, which a hash stands for.
func sourceOf(tags stream.Tags) string {
	var values []string
	for _, value := range tags.All() {
		values = append(values, value)
	}
	if len(values) <= 2 {
		return strings.Join(values, "/")
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(tags.String()))
	for _, key := range []string{"instance", "k8s.pod.name", "host.name", "service.instance.id", "service.name"} {
		if name, ok := tags.Get(key); ok {
			return fmt.Sprintf("%s#%012x", name, hash.Sum64()>>16)
		}
	}
	return fmt.Sprintf("#%012x", hash.Sum64()>>16)
}
