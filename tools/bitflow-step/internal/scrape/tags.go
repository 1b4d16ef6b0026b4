package scrape

import (
	"cmp"
	"slices"
	"strings"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/stream"
)

// AllLabels stands for every label of a source. No label can have this name.
const AllLabels = "*"

// parseLabels reads labels as the operator gives them to a pod: "a=b, x=y".
func parseLabels(text string) map[string]string {
	labels := map[string]string{}
	for pair := range strings.SplitSeq(text, ",") {
		if key, value, ok := strings.Cut(strings.TrimSpace(pair), "="); ok {
			labels[key] = value
		}
	}
	return labels
}

// Tagging says which tags the samples of a target get.
type Tagging struct {
	// SourceLabels are the labels of the source that become tags.
	SourceLabels []string
	Fixed        stream.Tags
}

// Tags returns the tags for a source, which goes by the address if it has no name.
func (t Tagging) Tags(source endpoint.Entry, address string) stream.Tags {
	picked := map[string]string{}
	for key, value := range source.Labels {
		if value != "" && (slices.Contains(t.SourceLabels, key) || slices.Contains(t.SourceLabels, AllLabels)) {
			picked[key] = value
		}
	}
	picked[sourceTag] = cmp.Or(source.Name, address)
	return merged(stream.NewTags(picked), t.Fixed)
}

// merged returns the tags of both. Where they differ, those on top count.
func merged(tags, onTop stream.Tags) stream.Tags {
	for key, value := range onTop.All() {
		tags = tags.With(key, value)
	}
	return tags
}
