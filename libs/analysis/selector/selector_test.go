package selector_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"bitflow.com/bitflow/libs/analysis/selector"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

func TestHolds(t *testing.T) {
	labels := map[string]string{"layer": "physical", "node": "wally178", "empty": ""}
	for name, c := range map[string]struct {
		check      apiv1.Check
		key, value string
		want       bool
	}{
		"the default check is wildcard":            {"", "node", "wally*", true},
		"a wildcard matches the whole value":       {"wildcard", "node", "wally", false},
		"a wildcard can stand in the key":          {"wildcard", "l*r", "physical", true},
		"key and value have to match in one label": {"wildcard", "l*", "wally*", false},
		"only the star is special":                 {"wildcard", "node", "wally17?", false},
		"a star matches an empty value":            {"wildcard", "empty", "*", true},
		"a star does not match a missing label":    {"wildcard", "missing", "*", false},
		"exact matches the same text":              {"exact", "node", "wally178", true},
		"exact takes a star for a star":            {"exact", "node", "wally*", false},
		"an empty value is not a missing label":    {"exact", "missing", "", false},
		"a regex is unanchored":                    {"regex", "od", `\d{2}`, true},
		"a regex can be anchored":                  {"regex", "node", `^\d+$`, false},
		"both regexes have to match in one label":  {"regex", "layer", "wally", false},
		"present holds for an empty value":         {"present", "empty", "", true},
		"present takes its key literally":          {"present", "*", "", false},
		"absent holds for a missing label":         {"absent", "missing", "", true},
		"absent fails for an empty value":          {"absent", "empty", "", false},
	} {
		t.Run(name, func(t *testing.T) {
			term, err := selector.Compile(apiv1.Selector{Key: c.key, Value: c.value, Check: c.check})
			if err != nil {
				t.Fatal(err)
			}
			if got := term.Holds(labels); got != c.want {
				t.Errorf("got %t, want %t", got, c.want)
			}
		})
	}
}

func TestARegexIsRefusedByWhatItExpandsTo(t *testing.T) {
	for name, c := range map[string]struct {
		regex   string
		refused bool
	}{
		"a list of 600 hosts is fine":              {strings.Repeat("wally180-instance-00000310|wally194-instance-00000325|", 300) + "x", false},
		"a short regex that repeats much is not":   {strings.Repeat("a{1000}", 21), true},
		"nor is one that nests its repetitions":    {strings.Repeat("(a{30}){30}", 25), true},
		"nor one that repeats a long literal text": {"(" + strings.Repeat("ab", 20) + "){1000}", true},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := selector.Compile(apiv1.Selector{Key: "k", Value: c.regex, Check: apiv1.CheckRegex})
			if (err != nil) != c.refused || c.refused && !strings.Contains(err.Error(), "the limit is 20000") {
				t.Errorf("got %v, want refused: %t", err, c.refused)
			}
		})
	}
}

func FuzzWildcard(f *testing.F) {
	for _, seed := range [][2]string{{"a*a", "a"}, {"*", ""}, {"a**b", "ab"}, {"*ab*ab", "abab"}, {"a*b*b", "ab"}, {"[a].*", "[a].\n"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, value string) {
		model, err := regexp.Compile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + `$`)
		if err != nil || !utf8.ValidString(value) {
			t.Skip("Kubernetes holds only UTF-8")
		}
		term, problem := selector.Compile(apiv1.Selector{Key: "k", Value: pattern})
		if problem != nil {
			t.Fatal(problem)
		}
		if got, want := term.Holds(map[string]string{"k": value}), model.MatchString(value); got != want {
			t.Errorf("%q on %q: got %t, want %t", pattern, value, got, want)
		}
	})
}

func FuzzRegex(f *testing.F) {
	for _, seed := range []string{"(", "^a|b$", `\pL{1000}`, "(a{2}){3,}", "\xff"} {
		f.Add(seed, "ab")
	}
	f.Fuzz(func(t *testing.T, pattern, value string) {
		term, problem := selector.Compile(apiv1.Selector{Key: "k", Value: pattern, Check: apiv1.CheckRegex})
		if problem != nil {
			if problem.Field != "value" {
				t.Errorf("%v does not name the value", problem)
			}
			return
		}
		if got, want := term.Holds(map[string]string{"k": value}), regexp.MustCompile(pattern).MatchString(value); got != want {
			t.Errorf("%q on %q: got %t, want %t", pattern, value, got, want)
		}
	})
}
