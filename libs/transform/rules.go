package transform

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/cel-go/cel"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

// Rules are flags that have been checked. They never change.
type Rules struct {
	list []*rule
	// These say which of the work on tags can be spared.
	editsTags, computesTags, readsTags bool
}

// rule is one flag, or a run of flags that make one filter. Its name says which fields are set.
type rule struct {
	Flag
	filter     series.Filter
	keys       keyFilter
	from       reference // the series to rename
	to         reference // the name that series get
	key, other string    // of a tag, and its new key or its value
	expression *expression
}

// Compile checks the flags. What is wrong is an [*Error].
func Compile(flags Flags) (*Rules, error) {
	rules := &Rules{}
	for _, flag := range flags {
		if err := rules.add(flag); err != nil {
			return nil, &Error{flag, err}
		}
	}
	return rules, nil
}

func (rs *Rules) add(flag Flag) error {
	if !utf8.ValidString(flag.Value) {
		return errors.New("it is not UTF-8")
	}
	// Two --only in a row keep what either matches. Applied one after the other, they would keep nothing.
	if last := len(rs.list) - 1; last >= 0 && sameFilter(rs.list[last].Name, flag.Name) {
		return rs.list[last].parse(flag)
	}
	r := &rule{Flag: flag}
	if err := r.parse(flag); err != nil {
		return err
	}
	if r.expression != nil {
		for _, v := range r.expression.variables {
			if by := rs.remover(v); by != nil {
				return r.expression.errorAt(v.place, fmt.Sprintf("%s is gone after %s; flags apply in their order, so put this one first", v.text, by.Flag))
			}
			rs.readsTags = rs.readsTags || v.isTag()
		}
	}
	rs.list = append(rs.list, r)
	rs.editsTags = rs.editsTags || slices.Contains([]string{onlyTag, ignoreTag, renameTag, setTag, fixedTag}, r.Name)
	rs.computesTags = rs.computesTags || r.Name == setTag
	return nil
}

func sameFilter(a, b string) bool {
	both := func(names ...string) bool { return slices.Contains(names, a) && slices.Contains(names, b) }
	return both(only, ignore) || both(onlyTag, ignoreTag)
}

// remover returns the rule after which no sample can have what a variable reads, if there is one.
func (rs *Rules) remover(v variable) *rule {
	for _, r := range slices.Backward(rs.list) {
		var makes, removes bool
		if base := v.series.base; base != "" {
			makes = r.to.base == base
			removes = r.filter.DropsAll(base) || r.from.text == base
		} else if v.isTag() {
			makes = r.Name == renameTag && r.other == v.text || r.Name != renameTag && r.key == v.text
			removes = !r.keys.keeps(v.text) || r.key == v.text
		}
		if makes {
			return nil
		} else if removes {
			return r
		}
	}
	return nil
}

func (r *rule) parse(flag Flag) (err error) {
	switch flag.Name {
	case only:
		return r.filter.Only.Set(flag.Value)
	case ignore:
		return r.filter.Ignore.Set(flag.Value)
	case onlyTag:
		return addPattern(&r.keys.only, flag.Value)
	case ignoreTag:
		return addPattern(&r.keys.ignore, flag.Value)
	case keepIf, dropIf:
		r.expression, err = compile(flag.Value, 0, "a condition must be true or false, as in cpu > 90", cel.BoolType)
		return err
	default:
		return r.parseAssignment()
	}
}

func (r *rule) parseAssignment() (err error) {
	at := assignmentIn(r.Value)
	if at < 0 {
		return errors.New("it needs a name, then =, then what that becomes")
	}
	left, right := strings.TrimSpace(r.Value[:at]), strings.TrimSpace(r.Value[at+1:])
	switch r.Name {
	case rename:
		if r.from, err = parseReference(left); err != nil {
			return err
		}
		if strings.ContainsAny(right, "{=") {
			return errors.New("the new name can have neither labels nor a =, as each series keeps its own labels")
		}
		r.to, err = parseName(right)
	case set:
		if r.to, err = parseName(left); err != nil {
			return err
		}
		r.expression, err = compile(r.Value, at+1, "a metric must be a number; double() reads one from text", cel.DoubleType, cel.BoolType)
	case renameTag:
		r.key, r.other = left, right
		if err = checkKey(left); err == nil {
			err = checkKey(right)
		}
	case fixedTag:
		r.key, r.other = left, r.Value[at+1:]
		err = checkKey(left)
	case setTag:
		r.key = left
		if err = checkKey(left); err != nil {
			return err
		}
		r.expression, err = compile(r.Value, at+1, "a tag must be text; use --tag for a fixed value, or string() for a number", cel.StringType)
	default:
		return errors.New("there is no such flag")
	}
	return err
}

// labelsOrAssignment finds a = that is not among the labels of a selector, whose quoted values may hold anything.
var labelsOrAssignment = regexp.MustCompile(`\{(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^"'}])*\}|=`)

func assignmentIn(text string) int {
	for _, span := range labelsOrAssignment.FindAllStringIndex(text, -1) {
		if text[span[0]] == '=' {
			return span[0]
		}
	}
	return -1
}

func checkKey(key string) error {
	if (stream.Tags{}).With(key, "").String() != key+"=" {
		return fmt.Errorf("%q cannot be the key of a tag, which is not empty and has no space, comma or =", key)
	}
	return nil
}
