package checkpoint

import (
	"bytes"
	"slices"
	"testing"
)

func FuzzDecode(f *testing.F) {
	f.Add(slices.Concat(encode([]byte("model"))...))
	f.Fuzz(func(t *testing.T, file []byte) {
		if state, err := decode(file); err == nil && !bytes.Equal(file, slices.Concat(encode(state)...)) {
			t.Errorf("%q passes for a checkpoint of %q", file, state)
		}
	})
}
