package render

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/libs/analysis/spec"
)

// inject gives a container its variables, and fills in their placeholders. Our own variables
// override the template's, which override the extra ones.
func inject(container *corev1.Container, own, extra map[string]string) *spec.Problem {
	values := maps.Clone(extra)
	maps.Copy(values, own)

	// Ours come first, as $(NAME) in a value can refer only to what stands before it.
	var env []corev1.EnvVar
	for _, name := range slices.Sorted(maps.Keys(values)) {
		_, isOwn := own[name]
		if isOwn || !slices.ContainsFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == name }) {
			env = append(env, corev1.EnvVar{Name: name, Value: escapeForKubelet(values[name])})
		}
	}
	// active is the variables that hold injected text on which a shell could act.
	var active []string
	for _, variable := range env {
		if !inert(variable.Value) {
			active = append(active, variable.Name)
		}
	}
	for i, variable := range container.Env {
		if _, isOwn := own[variable.Name]; isOwn {
			continue
		}
		found := findPlaceholders(variable.Value, values)
		if refersTo(variable.Value, active) != "" || slices.ContainsFunc(found, placeholder.active) {
			active = append(active, variable.Name)
		}
		var err error
		if variable.Value, err = fill(variable.Value, found); err != nil {
			return &spec.Problem{Field: fmt.Sprintf("env[%d].value", i), Message: err.Error()}
		}
		env = append(env, variable)
	}
	container.Env = env
	return injectArguments(container, values, active)
}

func injectArguments(container *corev1.Container, values map[string]string, active []string) *spec.Problem {
	script, certain := scriptIndex(container.Command, container.Args)
	for i := range len(container.Command) + len(container.Args) {
		field, list, index := "command", container.Command, i
		if i >= len(container.Command) {
			field, list, index = "args", container.Args, i-len(container.Command)
		}
		found := findPlaceholders(list[index], values)
		var err error
		if i == script {
			err = quoteForShell(list[index], found, active, certain)
		}
		if err == nil {
			list[index], err = fill(list[index], found)
		}
		if err != nil {
			return &spec.Problem{Field: fmt.Sprintf("%s[%d]", field, index), Message: err.Error()}
		}
	}
	return nil
}

// placeholder is one {NAME} in a text.
type placeholder struct {
	start, end  int
	name, value string
}

func (p placeholder) active() bool { return !inert(p.value) }

var braced = regexp.MustCompile(`\{[-._a-zA-Z0-9]+\}`)

func findPlaceholders(text string, values map[string]string) []placeholder {
	var found []placeholder
	for _, span := range braced.FindAllStringIndex(text, -1) {
		name := text[span[0]+1 : span[1]-1]
		// ${NAME} is a shell's own way to read the variable.
		if value, ok := values[name]; ok && !strings.HasSuffix(text[:span[0]], "$") {
			found = append(found, placeholder{span[0], span[1], name, value})
		}
	}
	return found
}

// fill replaces placeholders in one pass, so that a value is never searched for more.
func fill(text string, found []placeholder) (string, error) {
	var filled strings.Builder
	last := 0
	for _, p := range found {
		if strings.ContainsAny(p.value, "$)") && inOpenReference(text[:p.start]) {
			return "", fmt.Errorf(`{%s} stands after "$(", where the kubelet would change its value; read "$%[1]s" instead`, p.name)
		}
		filled.WriteString(text[last:p.start])
		filled.WriteString(escapeForKubelet(p.value))
		last = p.end
	}
	return filled.String() + text[last:], nil
}

// escapeForKubelet keeps a value as it is. The kubelet expands $(NAME) in env, command and args,
// so an unescaped URL could read the pod's secrets.
func escapeForKubelet(value string) string {
	return strings.ReplaceAll(value, "$", "$$")
}

// inOpenReference reports whether the text ends between "$(" and ")". The kubelet takes all
// of that for a name, and neither unescapes it nor lets a ")" be escaped.
func inOpenReference(text string) bool {
	text = strings.ReplaceAll(text, "$$", "")
	return strings.LastIndex(text, "$(") > strings.LastIndex(text, ")")
}

// refersTo returns the first of the variables that the kubelet would expand in the text.
func refersTo(text string, variables []string) string {
	text = strings.ReplaceAll(text, "$$", " ")
	for _, name := range variables {
		if strings.Contains(text, "$("+name+")") {
			return name
		}
	}
	return ""
}
