package endpoint

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/stream"
)

func FuzzWhatAClientSays(f *testing.F) {
	f.Add("bitflow/1:consume a\ntaken 3\nleft 4\n", uint8(5))
	f.Add("taken 9\nbitflow/1:observe\nbitflow/1:consume\ntaken 18446744073709551615\n", uint8(0))
	header, _ := stream.NewHeader("n")
	f.Fuzz(func(t *testing.T, said string, sent uint8) {
		out := newFanout(stream.Binary, Options{Log: zap.NewNop()})
		c := out.join(silent, nil)
		for range 255 {
			out.enqueue(&stream.Sample{Time: time.Unix(0, 0), Header: header, Values: []float64{1}})
		}
		c.next, c.sentTo, c.sent = uint64(sent), uint64(sent), uint64(sent)
		out.listenTo(c, strings.NewReader(said))
		out.leave(c)
		if out.taken > uint64(sent) || out.stats.Dropped > uint64(sent) {
			t.Errorf("of %d samples that were sent, %d count as taken and %d as dropped", sent, out.taken, out.stats.Dropped)
		}
	})
}

// closeWatcher calls a function before its first Close.
type closeWatcher struct {
	net.Conn
	before func()
}

func (c closeWatcher) Close() error {
	c.before()
	return c.Conn.Close()
}

func TestAConsumersPlaceIsKeptBeforeItIsLetGo(t *testing.T) {
	out := newFanout(stream.Binary, Options{Log: zap.NewNop()})
	ours, theirs := net.Pipe()
	go func() {
		_, _ = io.ReadFull(theirs, make([]byte, len(greeting)))
		_, _ = io.WriteString(theirs, "bitflow/1:consume a\nleft 0\n")
	}()
	kept := false
	_ = out.serveConn(t.Context(), closeWatcher{ours, sync.OnceFunc(func() { out.update(func() { kept = out.keepsPlaces() }) })})
	if !kept {
		t.Error("a successor that connected at once would find no place")
	}
}
