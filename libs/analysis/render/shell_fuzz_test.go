package render_test

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// The scripts are only parsed: a generated one must never be run.
func FuzzAValueAddsNothingToAScript(f *testing.F) {
	for _, script := range []string{`run @`, `run "a @" '@' | cat`, `a=@; run >@`, "run # @", `run "$$(cat @)"`, "cat <<E\n@\nE", `case @ in @) run;; esac`} {
		f.Add(script, "a'b\"; c $(d) `e` \\\n")
	}
	f.Fuzz(func(t *testing.T, script, value string) {
		if !utf8.ValidString(value) || strings.Contains(value, "\x00") || strings.Contains(script, "BITFLOW") || strings.Contains(script, "COPY") {
			t.Skip("no text, or a script that reads the value in another way")
		}
		// A first word with - or + would be an option, and a space makes any value need quoting.
		script, value = "\n"+script, value+" "
		want, err := actionsWith(script, "a b")
		if err != nil {
			t.Skip(err)
		}
		if got, err := actionsWith(script, value); !errors.Is(err, errRefused) && (err != nil || got != want) {
			t.Errorf("%q with %q has %d commands and words, want %d: %v", script, value, got, want, err)
		}
	})
}

var errRefused = errors.New("refused")

// actionsWith counts what a shell would run or expand in a script that was given a value.
func actionsWith(script, value string) (count int, err error) {
	container, problem := withURL(value, []string{"bash", "-c"}, []string{script})
	if problem != nil {
		return 0, errRefused
	}
	_, argv := start(container)
	file, err := syntax.NewParser().Parse(strings.NewReader(argv[2]), "")
	if err != nil {
		return 0, err
	}
	for node := range syntax.Preorder(file) {
		switch node.(type) {
		case *syntax.Stmt, *syntax.Word, *syntax.Redirect, *syntax.ParamExp, *syntax.CmdSubst, *syntax.ArithmExp:
			count++
		}
	}
	return count, nil
}
