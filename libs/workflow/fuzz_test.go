package workflow

import (
	"context"
	"encoding/json"
	"testing"
)

func FuzzWorkflow(f *testing.F) {
	f.Add(`{"spec":{"spec":[{"name":"a","function":"f","role":"start","statement":"switch","conditions":[{"name":"c","type":"int","target":"$.n.0",`+
		`"operator":"gt","comparison":"1e1","destination":{"isTrue":{"flows":["b"]},"isFalse":{"flows":["a"]}}}]},{"name":"b","function":"g"}]}}`, `{"n":[11]}`)
	f.Fuzz(func(t *testing.T, manifest, result string) {
		declared, err := Decode([]byte(manifest))
		if err != nil || !json.Valid([]byte(result)) || result[0] <= ' ' {
			return
		}
		graph, err := Compile(&declared.Spec)
		if err != nil {
			return
		}
		got, err := graph.Run(t.Context(), "", []byte("{}"), func(context.Context, string, []byte) ([]byte, error) { return []byte(result), nil })
		if err == nil && !json.Valid(got) {
			t.Errorf("the result %q is no JSON", got)
		}
	})
}
