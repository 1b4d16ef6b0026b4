package render

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	shells = []string{"sh", "ash", "bash", "dash", "ksh", "mksh", "zsh"}
	// launchers hand what follows their -c to a shell.
	launchers = []string{"su", "runuser", "flock", "script"}
	// evaluators parse their arguments again, which undoes any quoting of ours.
	evaluators = slices.Concat([]string{"eval", "trap", "alias", "ssh", "watch"}, launchers, shells)

	scriptFlag = regexp.MustCompile(`^(-[a-zA-Z]*c[a-zA-Z]*|--command)$`)
	// namedOption is a flag whose value is the next argument, as in `-o pipefail`.
	namedOption  = regexp.MustCompile(`^([-+][a-zA-Z]*[oO]|--rcfile|--init-file)$`)
	openVariable = regexp.MustCompile(`\$[a-zA-Z_]\w*$`)
	inertText    = regexp.MustCompile(`^[-\w@%+=:,./]*$`)
)

// inert reports whether a shell takes the value as plain text wherever it stands.
func inert(value string) bool { return inertText.MatchString(value) }

// scriptIndex returns the position of a shell's -c script among command and args, or -1. certain
// is false where no shell is named, so that the program may be another one that takes -c.
func scriptIndex(command, args []string) (index int, certain bool) {
	argv := slices.Concat(command, args)
	for i, word := range argv {
		if program := path.Base(word); slices.Contains(shells, program) {
			if script := scriptAfter(argv, i); script >= 0 {
				return script, true
			}
		} else if slices.Contains(launchers, program) {
			if flag := slices.IndexFunc(argv[i:], scriptFlag.MatchString); flag >= 0 {
				return i + flag + 1, false
			}
		}
	}
	if len(command) > 0 {
		return -1, false
	}
	return scriptAfter(argv, -1), false
}

func scriptAfter(argv []string, shell int) int {
	takesScript := false
	for i := shell + 1; i < len(argv); i++ {
		takesScript = takesScript || scriptFlag.MatchString(argv[i])
		switch {
		case namedOption.MatchString(argv[i]):
			i++
		case strings.HasPrefix(argv[i], "-") || strings.HasPrefix(argv[i], "+"):
		case takesScript:
			return i
		default:
			return -1
		}
	}
	return -1
}

// quoteForShell rewrites the placeholders' values so that the script's shell reads each as text.
// Where that cannot be promised it refuses, as it does if no shell may be there to remove the
// quotes. active is the variables that the kubelet must not paste into the script.
func quoteForShell(script string, found []placeholder, active []string, certain bool) error {
	if name := refersTo(script, active); name != "" {
		return fmt.Errorf(`the shell could act on the value that $(%s) puts into its script; write "$%[1]s" instead`, name)
	}
	for i, p := range found {
		before, whole := afterKubelet(script, p.start), afterKubelet(script, len(script))
		if openVariable.MatchString(before) {
			return fmt.Errorf(`the shell would take the value of {%s} for part of a variable's name; write "$%[1]s" instead`, p.name)
		}
		if !p.active() {
			continue
		}
		quote := quotingAt(whole, uint(len(before)))
		if quote == nil || !certain {
			return fmt.Errorf(`the shell could act on the value that {%s} puts into its script; write "$%[1]s" instead`, p.name)
		}
		found[i].value = quote(p.value)
	}
	return nil
}

var kubeletSyntax = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// afterKubelet returns script[:end] as the shell gets it. The kubelet turns $$ into $, except
// between "$(" and ")".
func afterKubelet(script string, end int) string {
	var text strings.Builder
	last := 0
	for _, span := range kubeletSyntax.FindAllStringIndex(script, -1) {
		if span[1] <= end && script[span[0]:span[1]] == "$$" {
			text.WriteString(script[last:span[0]])
			last = span[0] + 1
		}
	}
	return text.String() + script[last:end]
}

var (
	inSingleQuotes = strings.NewReplacer(`'`, `'\''`).Replace
	inDoubleQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`").Replace
)

func unquoted(value string) string { return "'" + inSingleQuotes(value) + "'" }

// quotingAt returns how to quote a value for the place of a placeholder, or nil if it stands
// anywhere but in an argument, an assignment or a file name.
func quotingAt(script string, offset uint) func(string) string {
	if strings.HasSuffix(script[:offset], `\`) {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	holds := func(node syntax.Node) bool { return node.Pos().Offset() <= offset && offset < node.End().Offset() }

	var quote func(string) string
	safe := true
	syntax.Walk(file, func(node syntax.Node) bool {
		if redirect, ok := node.(*syntax.Redirect); ok && redirect.Hdoc != nil && holds(redirect.Hdoc) {
			safe = false
		}
		if node == nil || !holds(node) {
			return true
		}
		switch node := node.(type) {
		case *syntax.SglQuoted:
			quote, safe = inSingleQuotes, safe && !node.Dollar
		case *syntax.DblQuoted:
			quote = inDoubleQuotes
		case *syntax.Word:
			quote = unquoted
		case *syntax.CallExpr:
			safe = safe && !evaluates(node) && (len(node.Args) == 0 || !holds(node.Args[0]))
		case *syntax.Stmt:
			safe = safe && (!slices.ContainsFunc(node.Redirs, func(r *syntax.Redirect) bool { return holds(r) }) || !runsEvaluator(node))
		case *syntax.Redirect:
			// Bash expands the word after >& a second time.
			safe = safe && !slices.Contains([]syntax.RedirOperator{syntax.Hdoc, syntax.DashHdoc, syntax.DplIn, syntax.DplOut}, node.Op)
		case *syntax.Assign:
			safe = safe && !node.Naked && node.Index == nil && node.Array == nil
		case *syntax.DeclClause:
			// With a flag such as -i or -a, Bash evaluates the value.
			safe = safe && !slices.ContainsFunc(node.Args, func(arg *syntax.Assign) bool { return arg.Name == nil })
		case *syntax.ProcSubst:
			quote = nil
		case *syntax.CmdSubst:
			quote, safe = nil, safe && !node.Backquotes
		case *syntax.ParamExp, *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.TestClause, *syntax.CStyleLoop:
			safe = false
		}
		return true
	})
	if !safe || pipesIntoShell(file) {
		return nil
	}
	return quote
}

func evaluates(call *syntax.CallExpr) bool {
	return slices.ContainsFunc(call.Args, func(word *syntax.Word) bool {
		var text strings.Builder
		_ = syntax.NewPrinter().Print(&text, word) // a Builder takes anything
		program := strings.Trim(text.String(), `"'\`)
		return program == "$SHELL" || program == "${SHELL}" || slices.Contains(evaluators, path.Base(program))
	})
}

func pipesIntoShell(file *syntax.File) bool {
	for node := range syntax.Preorder(file) {
		if pipe, ok := node.(*syntax.BinaryCmd); ok && (pipe.Op == syntax.Pipe || pipe.Op == syntax.PipeAll) && runsEvaluator(pipe.Y) {
			return true
		}
	}
	return false
}

func runsEvaluator(root syntax.Node) bool {
	for node := range syntax.Preorder(root) {
		if call, ok := node.(*syntax.CallExpr); ok && evaluates(call) {
			return true
		}
	}
	return false
}
