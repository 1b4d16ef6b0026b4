package process

import (
	"io"
	"strings"
	"testing"
)

func TestCause(t *testing.T) {
	for name, test := range map[string]struct{ log, want string }{
		"a data node's error handler says nothing": {
			"2026-01-02 03:04:05 [ndbd] INFO     -- Error handler shutting down system\n" +
				"2026-01-02 03:04:05 [ndbd] ALERT    -- Node 3: Forced node shutdown completed. Caused by error 2327\n",
			"Node 3: Forced node shutdown completed. Caused by error 2327",
		},
		"a management node's first error has the detail": {
			"2026-01-02 03:04:05 [MgmtSrvr] ERROR    -- at line 4: Unknown parameter: Foo\n2026-01-02 03:04:05 [MgmtSrvr] ERROR    -- Could not load configuration",
			"at line 4: Unknown parameter: Foo; Could not load configuration",
		},
		"mysqld goes on after its error": {
			"2026-01-02T03:04:05.1Z 0 [ERROR] [MY-000067] [Server] unknown variable 'a=b'.\n2026-01-02T03:04:05.1Z 0 [ERROR] [MY-010119] [Server] Aborting\nShutdown complete\n",
			"[ERROR] [MY-000067] [Server] unknown variable 'a=b'.",
		},
		"an old error is no cause":  {"ERROR long ago\n" + strings.Repeat("fine\n", keptLines), "its last line was: fine"},
		"a long line is cut safely": {"error: " + strings.Repeat("é", maxLine), "error: " + strings.Repeat("é", (maxLine-7)/2) + "?"},
	} {
		log := &output{to: io.Discard}
		for _, b := range []byte(test.log) {
			_, _ = log.Write([]byte{b})
		}
		if got := log.cause(); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
