package plan

import (
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/libs/analysis/spec"
	"bitflow.com/bitflow/libs/transform"
)

const stepProgram = "bitflow-step"

// checkTransforms finds the flags with which a container's `bitflow-step transform` would refuse to start.
func checkTransforms(pod *corev1.PodSpec) (problems spec.Problems) {
	check := func(list string, containers []corev1.Container) {
		for i := range containers {
			for _, problem := range checkTransform(&containers[i]) {
				problem.Field = fmt.Sprintf("spec.template.spec.%s[%d].%s", list, i, problem.Field)
				problems = append(problems, problem)
			}
		}
	}
	check("initContainers", pod.InitContainers)
	check("containers", pod.Containers)
	return problems
}

func checkTransform(container *corev1.Container) (problems spec.Problems) {
	words := slices.Concat(container.Command, container.Args)
	program, first := imageName(container.Image), 0
	if len(container.Command) > 0 {
		program, first = path.Base(words[0]), 1
	}
	if program != stepProgram || len(words) <= first || words[first] != "transform" {
		return nil
	}
	variables := literalVariables(container.Env)
	for i := range words {
		words[i] = expand(words[i], variables)
	}
	fieldOf := func(word int) string {
		if word < len(container.Command) {
			return fmt.Sprintf("command[%d]", word)
		}
		return fmt.Sprintf("args[%d]", word-len(container.Command))
	}

	var flags transform.Flags
	parser := pflag.NewFlagSet("", pflag.ContinueOnError)
	parser.SetOutput(io.Discard)
	parser.ParseErrorsAllowlist.UnknownFlags = true // those of every step
	flags.AddTo(parser)
	if err := parser.Parse(words[first+1:]); err != nil {
		return spec.Problems{{Field: fieldOf(len(words) - 1), Message: err.Error()}}
	}
	for _, group := range checkable(flags, words) {
		_, err := transform.Compile(group)
		if wrong, ok := errors.AsType[*transform.Error](err); ok {
			problems = append(problems, spec.Problem{Field: fieldOf(wordOf(wrong.Flag, words)), Message: wrong.Error()})
		}
	}
	return problems
}

// checkable returns the flags to check together. If a word is known only in the pod, it may bring back
// what one flag drops and another reads. Then each of the others is checked alone.
func checkable(flags transform.Flags, words []string) (groups []transform.Flags) {
	if !slices.ContainsFunc(words, isOpen) {
		return []transform.Flags{flags}
	}
	for _, flag := range flags {
		if !isOpen(flag.Value) {
			groups = append(groups, transform.Flags{flag})
		}
	}
	return groups
}

func wordOf(flag transform.Flag, words []string) int {
	for i, word := range words {
		if word == "--"+flag.Name+"="+flag.Value || i > 0 && words[i-1] == "--"+flag.Name && word == flag.Value {
			return i
		}
	}
	return 0
}

// imageName returns "app" for "registry:5000/team/app:v1@sha256:…".
func imageName(image string) string {
	name, _, _ := strings.Cut(image, "@")
	name, _, _ = strings.Cut(path.Base(name), ":")
	return name
}

// open stands for text that only the pod has. No argument of a program can hold it.
const open = "\x00"

func isOpen(word string) bool { return strings.Contains(word, open) }

// substitution is what the kubelet replaces, $$ and $(NAME), or what Bitflow may, {NAME}.
var substitution = regexp.MustCompile(`\$\$|\$\([^)]*\)|\{[A-Za-z_][-.\w]*\}`)

// expand takes any variable that it does not know for open. It may come from envFrom, a Service or Bitflow.
func expand(text string, variables map[string]string) string {
	return substitution.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, known := variables[match]; known {
			return value
		}
		return open
	})
}

// literalVariables returns the values by how they are referred to: $(NAME).
func literalVariables(env []corev1.EnvVar) map[string]string {
	variables := map[string]string{}
	for _, variable := range env {
		value := expand(variable.Value, variables)
		// Variables that each repeat the one before would grow without bound.
		if variable.ValueFrom != nil || len(value) > maxVariable {
			value = open
		}
		variables["$("+variable.Name+")"] = value
	}
	return variables
}

const maxVariable = 16 << 10
