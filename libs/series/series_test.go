package series_test

import (
	"maps"
	"testing"

	"pgregory.net/rapid"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

func TestEverySeriesIsAValidNameThatSplitsBack(t *testing.T) {
	text := rapid.OneOf(rapid.StringN(1, 8, -1), rapid.StringMatching(`[a ,;"={}%\n+2]{1,6}`), rapid.Just("\xff"))
	rapid.Check(t, func(t *rapid.T) {
		base, labels := text.Draw(t, "base"), rapid.MapOfN(text, text, 1, 3).Draw(t, "labels")
		name := series.Name(base, labels)
		if _, err := stream.NewHeader(name); err != nil {
			t.Fatal(err)
		}
		if gotBase, gotLabels := series.Split(name); gotBase != base || !maps.Equal(gotLabels, labels) {
			t.Fatalf("%q splits into %q and %q", name, gotBase, gotLabels)
		}
	})
}

func TestWithSuffix(t *testing.T) {
	for name, want := range map[string]string{
		"cpu": "cpu_max", "load 5%": "load 5%_max", "up{a=1 b=x%2Cy}": "up_max{a=1 b=x%2Cy}",
		"a{}": "a{}_max", "a{b}": "a{b}_max", "a{b=%}": "a{b=%}_max", "{b=1}": "{b=1}_max", "a{b=1": "a{b=1_max",
	} {
		if got := series.WithSuffix(name, "_max"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
