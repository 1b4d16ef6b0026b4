package names_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/operator/naming"
)

// These names are in users' clusters. A release that changes one restarts their analyses, so
// change the code and never the values.
func TestNamesNeverChange(t *testing.T) {
	long := strings.Repeat("abcdefghi-", 25) + "xyz"
	for name, c := range map[string]struct{ got, want string }{
		"a one-to-one pod is named after its step":    {names.Pod("", "default", "detect", "cpu"), "detect-82dbc6993fa3"},
		"the prefix leaves the suffix alone":          {names.Pod("bf-", "default", "detect", "cpu"), "bf-detect-82dbc6993fa3"},
		"the namespace is in the suffix":              {names.Pod("", "other", "detect", "cpu"), "detect-984a6a81df34"},
		"an all-to-one pod has no source":             {names.Pod("", "default", "merge", ""), "merge-58791832ed0e"},
		"its first shard has that name":               {names.Shard("", "default", "merge", "", 0), "merge-58791832ed0e"},
		"another shard has its own":                   {names.Shard("", "default", "merge", "zone=a", 3), "merge-fadd70748de1"},
		"a long step is cut, and loses its last dash": {names.Pod("", "default", long, "cpu"), "abcdefghi-abcdefghi-abcdefghi-abcdefghi-abcdefghi-151bd066cf0b"},
		"an output is named after its pod":            {names.Output("pod123", "results"), "output.pod123.results"},
		"a long output is cut and hashed":             {names.Output("pod123", long), "output.pod123." + long[:226] + "-f178712b9754"},
		"a label value of 63 characters is kept":      {naming.LabelValue(long[:63]), long[:63]},
		"a longer label value is cut and hashed":      {naming.LabelValue(long), "abcdefghi-abcdefghi-abcdefghi-abcdefghi-abcdefghi-409e2268ad4e"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.got != c.want {
				t.Errorf("got %q, want %q", c.got, c.want)
			}
		})
	}
}

func TestNamesOfAnyLengthStayValidAndDistinct(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		piece := rapid.SampledFrom([]string{"a", "a-", "a.", "a--", "abcdefghijklmnopqrstuvwxyz"})
		stem := strings.Join(rapid.SliceOfN(piece, 0, 60).Draw(t, "pieces"), "")
		stem = stem[:min(len(stem), 252)]
		one, other := stem+"1", stem+"2"
		for what, c := range map[string]struct {
			name     func(string) string
			validate []func(string) []string
		}{
			"pod of a step":   {func(s string) string { return names.Pod("p-", "default", s, "") }, []func(string) []string{validation.IsDNS1123Subdomain, validation.IsValidLabelValue}},
			"pod of a source": {func(s string) string { return names.Pod("", "default", "step", s) }, []func(string) []string{validation.IsDNS1123Label}},
			"output":          {func(s string) string { return names.Output("pod", s) }, []func(string) []string{validation.IsDNS1123Subdomain}},
			"label value":     {naming.LabelValue, []func(string) []string{validation.IsValidLabelValue}},
		} {
			if c.name(one) == c.name(other) {
				t.Fatalf("%s: two names give %q", what, c.name(one))
			}
			for _, validate := range c.validate {
				if complaints := validate(c.name(one)); len(complaints) > 0 {
					t.Fatalf("%s: %q: %v", what, c.name(one), complaints)
				}
			}
		}
		pod := names.Pod("p-", "default", one, "s")
		if !names.MayBelongTo(pod, "p-", one) || names.MayBelongTo(pod, "p-", "z") {
			t.Fatalf("pod %q is not told by its step", pod)
		}
		if output := names.Output(pod, one); !names.IsOutputOf(output, pod) || names.IsOutputOf(output, pod[:len(pod)-1]) {
			t.Fatalf("output %q is not told by its pod", output)
		}
	})
}
