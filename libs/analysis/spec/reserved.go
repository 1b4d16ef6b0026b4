package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Reserved is what an installation keeps to itself. The operator creates pods on behalf of whoever
// may write a step, who could otherwise run one with the operator's own rights.
type Reserved struct {
	Namespace       string
	ServiceAccounts []string
	Secret          string
}

// ReadStep is the function of that name, with a step that uses something reserved made invalid.
func (r Reserved) ReadStep(object *unstructured.Unstructured) (*Step, Problems) {
	step, problems := ReadStep(object)
	if step.Namespace != r.Namespace {
		return step, problems
	}
	const path = "spec.template.spec"
	pod, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(path, ".")...)
	r.check(&problems, path, "", "", pod)
	step.Invalid = problems.String()
	return step, problems
}

// check walks the generic form, as a dozen kinds of volume can name a Secret, and more may come.
func (r Reserved) check(problems *Problems, path, parent, field string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			r.check(problems, path+"."+key, field, key, value[key])
		}
	case []any:
		for i, item := range value {
			r.check(problems, fmt.Sprintf("%s[%d]", path, i), parent, field, item)
		}
	case string:
		namesSecret := field == "secretName" || field == "name" && strings.Contains(strings.ToLower(parent), "secret")
		namesAccount := field == "serviceAccountName" || field == "serviceAccount"
		if value != "" && (namesSecret && value == r.Secret || namesAccount && slices.Contains(r.ServiceAccounts, value)) {
			problems.add(path, "%q is the operator's own", value)
		}
	}
}
