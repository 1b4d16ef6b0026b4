package selector_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"bitflow.com/bitflow/libs/analysis/selector"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

func valuePattern(t interface{ Fatal(...any) }, check apiv1.Check, value string) selector.Pattern {
	term, err := selector.Compile(apiv1.Selector{Key: "k", Value: value, Check: check})
	if err != nil {
		t.Fatal(err)
	}
	return term.Value
}

func TestNeedles(t *testing.T) {
	for _, test := range []struct {
		check apiv1.Check
		value string
		want  []string
	}{
		{apiv1.CheckWildcard, "a*long*bc", []string{"long"}},
		{apiv1.CheckWildcard, "*", nil},
		{apiv1.CheckRegex, "web-1|web-2|db", []string{"db", "web-1", "web-2"}},
		{apiv1.CheckRegex, "^(eu|us)-west$", []string{"eu-west", "us-west"}},
		{apiv1.CheckRegex, "a.*longer[0-9]+b", []string{"longer"}},
		{apiv1.CheckRegex, "web|", nil},
		{apiv1.CheckRegex, "(?i)Web", []string{"web"}},
		{apiv1.CheckRegex, "(?i)DB[a-b]", []string{"dba", "dbb"}},
	} {
		got := slices.Sorted(slices.Values(valuePattern(t, test.check, test.value).Needles()))
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s: %s", test.value, diff)
		}
	}
}

func TestEveryMatchContainsANeedle(t *testing.T) {
	var expression func(t *rapid.T, depth int) string
	expression = func(t *rapid.T, depth int) string {
		forms := []string{"a", "ab", "bca", "[ab]", "[^a]", ".", "", "^", "$", "(?i:A)", "(?i:s)", "B", "(?i:[kσ])", "(?i:_)", "(_)", "__", "___", "(_|_)", "(_|_|_)", "(_)*", "(_)+", "(_)?", "(_){2}"}
		if depth == 0 {
			forms = forms[:13]
		}
		form := rapid.SampledFrom(forms).Draw(t, "form")
		for range strings.Count(form, "_") {
			form = strings.Replace(form, "_", expression(t, depth-1), 1)
		}
		return form
	}
	rapid.Check(t, func(t *rapid.T) {
		text := expression(t, 3) + expression(t, 3) + expression(t, 3)
		pattern := valuePattern(t, apiv1.CheckRegex, text)
		for _, value := range rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("aaabbbcABsſ\u212aΣς")), 0, 12, -1), 50, 50).Draw(t, "values") {
			contained := slices.ContainsFunc(pattern.Needles(), func(needle string) bool { return strings.Contains(selector.Fold(value), needle) })
			if pattern.Needles() != nil && pattern.Matches(value) && !contained {
				t.Fatalf("%q matches %q, which has none of %q", text, value, pattern.Needles())
			}
		}
	})
}
