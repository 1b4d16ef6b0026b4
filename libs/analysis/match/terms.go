package match

import "bitflow.com/bitflow/libs/analysis/selector"

// term is a selector.Term whose regexes run once for each text that sources share, and not for each source.
type term struct {
	key, value pattern
	absent     bool
}

type pattern struct {
	selector.Pattern
	// regex is nil for the patterns that are quicker to run than to look up.
	regex *regex
}

// regex stands for one expression, however many steps have it.
type regex struct {
	number, users int
}

// regexes numbers the distinct expressions in a namespace's selectors, with as few gaps as it can.
type regexes struct {
	byText map[string]*regex
	free   []int
	// era changes whenever a number is given to another expression.
	era int
	// runs counts how often any has run.
	runs int
}

// verdicts is what the regexes have made of one text. It takes two bits for each, and goes with the text.
type verdicts struct {
	era   int
	words []struct{ known, matched uint32 }
}

// label is one label of a source that is being matched. Its verdicts are nil where none are kept.
type label struct {
	key, value     string
	ofKey, ofValue *verdicts
}

func (r *regexes) compile(terms selector.All) (compiled []term) {
	for _, t := range terms {
		compiled = append(compiled, term{r.use(t.Key), r.use(t.Value), t.Absent})
	}
	return compiled
}

func (r *regexes) use(p selector.Pattern) pattern {
	text, ok := p.Regex()
	if !ok {
		return pattern{Pattern: p}
	}
	if r.byText[text] == nil {
		number := len(r.byText)
		if last := len(r.free) - 1; last >= 0 {
			number, r.free = r.free[last], r.free[:last]
			r.era++
		}
		r.byText[text] = &regex{number: number}
	}
	r.byText[text].users++
	return pattern{p, r.byText[text]}
}

func (r *regexes) release(terms []term) {
	for _, t := range terms {
		for _, p := range []pattern{t.key, t.value} {
			if p.regex == nil {
				continue
			}
			p.regex.users--
			if text, _ := p.Regex(); p.regex.users == 0 {
				delete(r.byText, text)
				r.free = append(r.free, p.regex.number)
			}
		}
	}
}

// hold reports whether the labels satisfy every term.
func (r *regexes) hold(terms []term, labels []label) bool {
	for i := range terms {
		if r.findsAny(&terms[i], labels) == terms[i].absent {
			return false
		}
	}
	return true
}

func (r *regexes) findsAny(t *term, labels []label) bool {
	for i := range labels {
		if l := &labels[i]; r.matches(&t.key, l.key, l.ofKey) && r.matches(&t.value, l.value, l.ofValue) {
			return true
		}
	}
	return false
}

func (r *regexes) matches(p *pattern, text string, memo *verdicts) bool {
	if p.regex == nil {
		return p.Matches(text)
	}
	if memo == nil {
		r.runs++
		return p.Matches(text)
	}
	if memo.era != r.era {
		*memo = verdicts{era: r.era}
	}
	at, bit := p.regex.number/32, uint32(1)<<(p.regex.number%32)
	for len(memo.words) <= at {
		memo.words = append(memo.words, struct{ known, matched uint32 }{})
	}
	word := &memo.words[at]
	if word.known&bit == 0 {
		word.known |= bit
		if r.matches(p, text, nil) {
			word.matched |= bit
		}
	}
	return word.matched&bit != 0
}

// labelsOf prepares a source's labels for matching. The result is good until the next call.
func (n *namespace) labelsOf(d *derivation) []label {
	labels := n.scratch.labels[:0]
	for key, value := range d.Labels {
		l := label{key: key, value: value}
		if k := n.byLabel[key]; k != nil {
			l.ofKey = &k.verdicts
			if v := k.values[value]; v != nil && v.shared != nil {
				l.ofValue = &v.shared.verdicts
			}
		}
		labels = append(labels, l)
	}
	n.scratch.labels = labels
	return labels
}
