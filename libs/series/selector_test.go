package series

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestFilter(t *testing.T) {
	names := []string{"load", "cpu{mode=idle}", "cpu{mode=user}", "disk/io"}
	for flags, want := range map[string]string{
		``:                                   "load cpu{mode=idle} cpu{mode=user} disk/io",
		`--only cpu`:                         "cpu{mode=idle} cpu{mode=user}",
		`--only load --only {"disk/io"}`:     "load disk/io",
		`--only cpu --ignore {mode="idle"}`:  "cpu{mode=user}",
		`--ignore {__name__=~"lo|c.*"}`:      "load disk/io",
		`--only {mode!="user",__name__!=""}`: "load cpu{mode=idle} disk/io",
	} {
		var filter Filter
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		filter.AddFlags(set)
		if err := set.Parse(strings.Fields(flags)); err != nil {
			t.Fatal(err)
		}
		var kept []string
		for _, name := range names {
			if filter.Keeps(Split(name)) {
				kept = append(kept, name)
			}
		}
		if got := strings.Join(kept, " "); got != want {
			t.Errorf("%s keeps %s, want %s", flags, got, want)
		}
	}
}

func TestWhatIsNoSelectorIsRefused(t *testing.T) {
	for _, text := range []string{"", "{}", "cpu{mode=idle}", "rate(cpu[5m])", `{mode=~"("}`} {
		if _, err := ParseSelector(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestPromQL(t *testing.T) {
	for name, want := range map[string]string{
		"load":                         "load",
		"disk/io":                      "disk/io",
		"cpu{core=0 mode=a%20%22b%22}": `cpu{core="0",mode="a \"b\""}`,
	} {
		if got := PromQL(name); got != want {
			t.Errorf("%s is shown as %s, want %s", name, got, want)
		}
	}
}
