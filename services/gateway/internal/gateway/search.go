package gateway

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"bitflow.com/bitflow/libs/analysis/selector"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// maxSearch is room for several of the longest names and labels that Kubernetes allows.
const maxSearch = 2000

// search is words that all have to fit. Without any, it finds everything.
type search []word

type word struct {
	text    string
	pattern *regexp.Regexp
}

func parseSearch(text string) (words search) {
	for _, text := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		words = append(words, word{text, regexp.MustCompile("(?i)" + patternOf(text))})
	}
	return words
}

// patternOf keeps host=db-1 and db-1 from finding db-10: the one is a whole label, and the other splits no number.
func patternOf(word string) string {
	glob := func(text string) string { return strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, ".*") }
	if key, value, isLabel := strings.Cut(word, "="); isLabel && value == "" {
		return "^" + glob(key) + "="
	} else if isLabel {
		return "^" + glob(word) + "$"
	}
	pattern := glob(word)
	if unicode.IsDigit(rune(word[0])) {
		pattern = `(^|\D)` + pattern
	}
	if unicode.IsDigit(rune(word[len(word)-1])) {
		pattern += `(\D|$)`
	}
	return pattern
}

// needles returns the longest texts that everything found must have, in a name or in one half of a label.
func (s search) needles() (needles []string) {
	const most = 8
	for _, w := range s {
		needles = append(needles, strings.FieldsFunc(selector.Fold(w.text), func(r rune) bool { return r == '*' || r == '=' })...)
	}
	slices.SortStableFunc(needles, func(a, b string) int { return len(b) - len(a) })
	return needles[:min(len(needles), most)]
}

func (s search) all(fits func(word) bool) bool {
	return !slices.ContainsFunc(s, func(w word) bool { return !fits(w) })
}

func (s search) findsStep(step *pb.StepStatus) bool {
	return s.all(func(w word) bool { return w.pattern.MatchString(step.GetName()) })
}

func (s search) findsPod(pod *pb.Pod) bool {
	return s.all(func(w word) bool { return w.namesPod(pod.GetName()) })
}

// namesPod asks for the start of the name, into its hash. Any short word would be in some hash by chance.
func (w word) namesPod(name string) bool {
	hash := strings.LastIndex(name, "-") + 1
	return len(w.text) > hash && strings.HasPrefix(name, w.text) || w.text == name[hash:]
}

func (s search) findsSource(source *pb.SourceStatus) bool {
	return s.all(func(w word) bool {
		if slices.ContainsFunc(source.GetDisplayLabels(), w.pattern.MatchString) {
			return true
		}
		producer := source.GetProducer()
		if producer == nil {
			return w.pattern.MatchString(source.GetName())
		}
		// An output's name and its own records hold its pod's hash.
		if strings.Contains(w.text, "=") {
			for key, value := range source.GetLabels() {
				if w.pattern.MatchString(key + "=" + value) {
					return true
				}
			}
		}
		return w.pattern.MatchString(producer.GetStep()) || w.namesPod(producer.GetPod()) ||
			strings.Contains(w.text, ".") && strings.HasPrefix(source.GetName(), w.text)
	})
}
