package main_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestAStepThatIsRestartedGivesWhatOneRunGives(t *testing.T) {
	t.Parallel()
	const header, cut = "time,tags,a,b\n", 2005
	var rows []string
	for i := range 3000 {
		at := time.Date(2024, 1, 1, 0, 5*i, 0, 0, time.UTC).Format(time.DateTime)
		rows = append(rows, fmt.Sprintf("%s,source=%d,%v,%d\n", at, i%2, math.Sin(2*math.Pi*float64(i)/288), i*i%17))
	}
	for name, tc := range map[string]struct {
		args []string
		// lines is what the rows before the cut give, with the header.
		lines int
	}{
		"detect":             {[]string{"detect"}, 2006},
		"aggregate by count": {[]string{"aggregate", "--count", "17"}, 118},
		"aggregate by time":  {[]string{"aggregate", "--window", "1h"}, 334},
	} {
		t.Run(name, func(t *testing.T) {
			want := command(t, append(tc.args, "--in", fileWith(t, header+strings.Join(rows, "")))...).start().succeed()

			args := slices.Concat(tc.args, []string{"--in", "-", "--checkpoint-dir", t.TempDir()})
			first := command(t, args...)
			// The last row gives a line, so that all have been read when the step is stopped.
			send(t, first.feed(), header+strings.Join(rows[:cut], ""))
			first.awaitOutput("\n", tc.lines)
			got := first.stop()

			second := command(t, args...)
			second.Stdin = strings.NewReader(header + strings.Join(rows[cut:], ""))
			_, rest, _ := strings.Cut(second.start().succeed(), "\n")
			if diff := cmp.Diff(want, got+rest); diff != "" {
				t.Errorf("output (-want +got):\n%s", diff)
			}
		})
	}
}
