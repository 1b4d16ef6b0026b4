package render_test

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// start returns the environment and the arguments that a kubelet gives a container's process.
func start(container corev1.Container) (env map[string]string, argv []string) {
	env = map[string]string{}
	for _, variable := range container.Env {
		env[variable.Name] = expand(variable.Value, env)
	}
	for _, arg := range slices.Concat(container.Command, container.Args) {
		argv = append(argv, expand(arg, env))
	}
	return env, argv
}

// expand follows the API's description of $(NAME) and $$. A reference that cannot be resolved stays as it is.
func expand(text string, env map[string]string) string {
	var out strings.Builder
	for text != "" {
		taken := text[:1]
		put := taken
		if strings.HasPrefix(text, "$$") {
			taken = "$$"
		} else if end := strings.Index(text, ")"); strings.HasPrefix(text, "$(") && end >= 0 {
			taken, put = text[:end+1], text[:end+1]
			if value, ok := env[text[2:end]]; ok {
				put = value
			}
		}
		out.WriteString(put)
		text = text[len(taken):]
	}
	return out.String()
}
