package prometheus

import "testing"

func TestParseQuery(t *testing.T) {
	for text, want := range map[string][3]string{ // the given name, the derived name, the selector
		` up{job="node"} # all`:          {"", "up", `up{job="node"}`},
		`{job="node"}`:                   {"", "query", `{job="node"}`},
		`up offset 1d`:                   {"", "up", ""},
		`up == 1`:                        {"", "up", ""},
		`up==1`:                          {"", "up", ""},
		`rate(hits_total[5m])`:           {"", "hits_total", ""},
		`sum by (a) (rate(x_total[5m]))`: {"", "x_total:sum_rate", ""},
		`free / size`:                    {"", "free:size", ""},
		`room = free / size`:             {"room", "free:size", ""},
		`rollup(up)`:                     {"", "query", ""},
	} {
		if q := parseQuery(text); [3]string{q.given, q.derived, q.selector} != want {
			t.Errorf("%s: got %+v, want %q", text, q, want)
		}
	}
}

func TestChunksFollowWhatTheServerGives(t *testing.T) {
	size := chunkSize{steps: firstSteps, ceiling: maxSteps}
	for range 10 {
		size.gave(0)
	}
	if size.steps != maxSteps {
		t.Errorf("%d steps while there is no data", size.steps)
	}
	if size.gave(10 * chunkPoints); size.steps != maxSteps/10 {
		t.Errorf("%d steps after a chunk of ten times the size", size.steps)
	}
	size.refused(size.steps)
	if size.gave(1); size.steps < 500 || size.steps >= 600 {
		t.Errorf("%d steps soon after 1000 were refused", size.steps)
	}
}
