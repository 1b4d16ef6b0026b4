package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// samples returns CSV with one sample a second.
func samples(from, to int, value func(second int) int) string {
	csv := "time,tags,load\n"
	for i := from; i < to; i++ {
		csv += fmt.Sprintf("%s,host=a,%d\n", time.Date(2026, 1, 1, 0, 0, i, 0, time.UTC).Format(time.DateTime), value(i))
	}
	return csv
}

// Other tests pin the layout of each state. These take whole folders, as the release's program left them on a volume.
func TestAStepGoesOnFromTheReleasesCheckpoint(t *testing.T) {
	count := func(i int) int { return i }
	for name, c := range map[string]struct {
		args          []string
		before, after string
		// The output ends in these values only if the state was restored.
		want string
	}{
		"replay skips what it has played": {
			[]string{"replay"}, samples(0, 3, count), samples(0, 5, count), "3 4",
		},
		"detect needs no new warm-up": {
			[]string{"detect"}, samples(0, 300, func(i int) int { return 100 + i*i%7 }), samples(300, 301, func(int) int { return 9000 }), "1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			lastColumn := func(program, input, checkpoints string) string {
				out := run(t, program, append(c.args, "--in", write(t, "in.csv", input), "--checkpoint-dir", checkpoints)...)
				var values []string
				for _, line := range strings.Split(strings.TrimSpace(out), "\n")[1:] {
					values = append(values, line[strings.LastIndex(line, ",")+1:])
				}
				return strings.Join(values, " ")
			}
			if *record != "" {
				dir := filepath.Join("testdata", "checkpoints", baseline(t)[:7], c.args[0])
				check(t, os.RemoveAll(dir))
				lastColumn(filepath.Join(*record, "bitflow-step"), c.before, dir)
			}

			step := program(t, "bitflow-step")
			released, err := filepath.Glob(filepath.Join("testdata", "checkpoints", "*", c.args[0]))
			if check(t, err); len(released) == 0 {
				t.Fatal("no checkpoint is recorded")
			}
			for _, dir := range released {
				volume := t.TempDir()
				check(t, os.CopyFS(volume, os.DirFS(dir)))
				if got := lastColumn(step, c.after, volume); got != c.want {
					t.Errorf("from %s: got %q, want %q", dir, got, c.want)
				}
			}
			if lastColumn(step, c.after, t.TempDir()) == c.want {
				t.Error("the output is the same without the checkpoint, so this shows nothing")
			}
		})
	}
}
