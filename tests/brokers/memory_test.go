package brokers_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
)

// Every protocol is linked into the program, so what their packages do at the start counts for every step.
func TestAnIdleStepStaysUnder35MiB(t *testing.T) {
	t.Parallel()
	idle := start(t, "sink", "--in", "listen://:9000", "--out", "listen://:9001")
	idle.counts("samples_in_total", 0)

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", idle.process.Process.Pid))
	check(t, err)
	t.Logf("%s", regexp.MustCompile(`(?m)^(VmRSS|RssAnon|RssFile).*`).FindAll(status, -1))
	kib, err := strconv.Atoi(string(regexp.MustCompile(`VmRSS:\s*(\d+) kB`).FindSubmatch(status)[1]))
	if check(t, err); kib >= 35<<10 {
		t.Errorf("it has %.1f MiB resident; a build without -tags grpcnotrace, or with text/template, keeps every unused method", float64(kib)/1024)
	}
}
