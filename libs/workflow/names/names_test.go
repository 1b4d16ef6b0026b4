package names_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"bitflow.com/bitflow/libs/workflow/names"
)

func TestEveryWorkflowHasAServiceOfItsOwn(t *testing.T) {
	if got := names.Workflow("a-b"); got != "a-b" {
		t.Errorf("a name that a Service can have became %q", got)
	}
	// Users' clusters hold this name, so change the code and never the value.
	if got := names.Workflow("a.b"); got != "workflow-a-b-2e7336dc8eba" {
		t.Errorf("a name with a dot became %q", got)
	}
	long := strings.Repeat("a", 252)
	seen := map[string]bool{}
	for _, name := range []string{"a-b", "a.b", "a.b-c", "a-b.c", "1", long + "a", long + "b"} {
		got := names.Workflow(name)
		if problems := validation.IsDNS1035Label(got); len(problems) > 0 || seen[got] {
			t.Errorf("%s became %q (taken: %t): %v", name, got, seen[got], problems)
		}
		seen[got] = true
	}
}
