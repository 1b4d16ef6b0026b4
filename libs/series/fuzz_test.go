package series_test

import (
	"maps"
	"testing"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

func FuzzName(f *testing.F) {
	f.Add("requests_total", "path", `/a b,"{%}"`)
	f.Fuzz(func(t *testing.T, base, key, value string) {
		if base == "" || value == "" {
			return
		}
		labels := map[string]string{key: value}
		name := series.Name(base, labels)
		gotBase, gotLabels := series.Split(name)
		if _, err := stream.NewHeader(name); err != nil || gotBase != base || !maps.Equal(gotLabels, labels) {
			t.Errorf("%q splits into %q and %q: %v", name, gotBase, gotLabels, err)
		}
	})
}
