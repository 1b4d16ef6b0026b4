package main_test

import (
	"strings"
	"testing"
)

func TestTransformAppliesItsFlagsInOrderToEachStream(t *testing.T) {
	const node, shop = "time,tags,go_threads,avail,total\n", "time,tags,orders\n"
	input := node + "2024-01-01 00:00:00,instance=a,9,1,4\n" + shop + "2024-01-01 00:00:00,instance=b,7\n" +
		node + "2024-01-01 00:00:01,env=test instance=a,9,2,4\n" + shop + "2024-01-01 00:00:01,instance=b,8\n"
	p := command(t, "transform", "--in", fileWith(t, input), "--ignore", `{__name__=~"go_.*"}`, "--set", "used=1-avail/total",
		"--ignore", "avail", "--rename", "total=size", "--rename-tag", "instance=host", "--drop-if", `tags.env == "test"`).start()
	want := "time,tags,size,used\n2024-01-01 00:00:00,host=a,4,0.75\n" + shop + "2024-01-01 00:00:00,host=b,7\n2024-01-01 00:00:01,host=b,8\n"
	if got := p.succeed(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if log := p.stderr.String(); strings.Count(log, "the sample has no total") != 1 {
		t.Errorf("want the missing metric logged once, got:\n%s", log)
	}
}

func TestTransformRefusesAWrongExpressionBeforeItReads(t *testing.T) {
	p := command(t, "transform", "--in", "-", "--set", "x=1-/b")
	p.feed()
	if _ = p.Wait(); p.ProcessState.ExitCode() != 1 || !strings.Contains(p.stderr.String(), "--set 'x=1-/b': column 5: ") {
		t.Errorf("got %v and %q", p.ProcessState, &p.stderr)
	}
}

func TestNoWellFormedSampleEndsTransform(t *testing.T) {
	if testing.Short() {
		t.Skip("takes several seconds")
	}
	t.Parallel()
	for kind, samples := range extremes {
		t.Run(kind, func(t *testing.T) {
			goesOn(t, []string{
				"transform", "--in", "-", "--set", "x=a/b+sum(a)", "--set", "one=1", "--rename", "a=b", "--ignore", `{__name__=~"go_.*"}`,
				"--set-tag", "loud=tags.host.upper()", "--tag", "run=1", "--drop-if", "b > 1e300",
			}, encoded(t, samples()...), "after", false)
		})
	}
}
