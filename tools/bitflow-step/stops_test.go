package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// recording has that many samples of four metrics, a second apart.
func recording(t *testing.T, count int) string {
	text := []byte("time,tags,a,b,c,d\n")
	for n := range count {
		text = fmt.Appendf(text, "%s,,%d,%d,%d,1\n", time.Unix(1_700_000_000+int64(n), 0).UTC().Format(time.DateTime), n%7, n%11, n*n%13)
	}
	return fileWith(t, string(text))
}

func samplesIn(path string) int {
	written, _ := os.ReadFile(path) // It may not exist yet.
	return strings.Count(string(written), "\n20")
}

func TestRestartsOfDetectUnderBacklogLoseNothing(t *testing.T) {
	t.Parallel()
	const count = 60_000
	out := filepath.Join(t.TempDir(), "out.csv")
	producer := command(t, "sink", "--in", recording(t, count), "--out", "listen://127.0.0.1:0").start()
	for _, reached := range []int{1000, 20_000, count} {
		detect := command(t, "detect", "--in", producer.address(), "--out", out).start()
		detect.awaitLog("Connected")
		detect.await("its results", func() bool { return samplesIn(out) >= reached })
		detect.stop()
	}
	if producer.succeed(); samplesIn(out) != count || strings.Contains(producer.stderr.String(), "ropp") {
		t.Errorf("%d of %d samples were scored\n%s", samplesIn(out), count, &producer.stderr)
	}
}

func TestWhatAKilledDetectHadNotWrittenIsCounted(t *testing.T) {
	t.Parallel()
	const count = 60_000
	out := filepath.Join(t.TempDir(), "out.csv")
	producer := command(t, "sink", "--in", recording(t, count), "--out", "listen://127.0.0.1:0").start()
	killed := command(t, "detect", "--in", producer.address(), "--out", out).start()
	killed.await("its results", func() bool { return samplesIn(out) >= 1000 })
	check(t, killed.Process.Kill())
	_ = killed.Wait()
	successor := command(t, "detect", "--in", producer.address(), "--out", out).start()
	producer.succeed()
	successor.stop()

	dropped := 0
	if _, counted, said := strings.Cut(producer.stderr.String(), "Closed after dropping samples"); said {
		_, err := fmt.Sscan(strings.NewReplacer("}", " ").Replace(counted[strings.Index(counted, `"total": `)+len(`"total": `):]), &dropped)
		check(t, err)
	}
	if written := samplesIn(out); written+dropped < count || written > count {
		t.Errorf("of %d samples, %d were written and %d counted as dropped", count, written, dropped)
	}
}
