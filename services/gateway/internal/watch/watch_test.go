package watch

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	jsonpatch "github.com/evanphx/json-patch/v5"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"pgregory.net/rapid"

	"bitflow.com/bitflow/libs/operator/service"
)

// page is a client of a Server whose routes are a stand-in.
type page struct {
	t       *testing.T
	socket  *websocket.Conn
	changes service.Signal
}

func open(t *testing.T, routes http.HandlerFunc) *page {
	t.Parallel()
	p := &page{t: t}
	server := httptest.NewServer(&Server{Routes: routes, Rate: rate.NewLimiter(rate.Inf, 0), Changes: func(string) <-chan struct{} { return p.changes.Next() }})
	t.Cleanup(server.Close)
	socket, _, err := websocket.Dial(t.Context(), server.URL, &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer mine"}}}) //nolint:bodyclose // The library does.
	if err != nil {
		t.Fatal(err)
	}
	socket.SetReadLimit(-1)
	p.socket = socket
	t.Cleanup(func() { _ = socket.CloseNow() })
	return p
}

func (p *page) order(id int, path string) {
	if err := wsjson.Write(p.t.Context(), p.socket, order{id, path}); err != nil {
		p.t.Fatal(err)
	}
}

// next passes over heartbeats.
func (p *page) next() (string, error) {
	ctx, cancel := context.WithTimeout(p.t.Context(), time.Minute)
	defer cancel()
	for {
		_, data, err := p.socket.Read(ctx)
		if text := strings.TrimSpace(string(data)); text != "{}" {
			return text, err
		}
	}
}

func (p *page) expect(want string) {
	p.t.Helper()
	if got, err := p.next(); got != want {
		p.t.Fatalf("got %.200s and %v, want %.200s", got, err, want)
	}
}

func TestAChangeCostsWhatChanged(t *testing.T) {
	list := func(from int) string {
		var items []string
		for i := from; i < 500; i++ {
			items = append(items, fmt.Sprintf(`{"id":%d}`, i))
		}
		return `{"items":[` + strings.Join(items, ",") + `]}`
	}
	var first atomic.Int32
	first.Store(1)
	p := open(t, func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") == "Bearer mine" && request.URL.Query().Get("tag") == "a=b" {
			_, _ = io.WriteString(w, list(int(first.Load())))
		}
	})
	p.order(7, "/v1/incidents?tag=a%3Db")
	p.expect(`{"id":7,"value":` + list(1) + `}`)
	first.Store(0)
	p.changes.Fire()
	p.expect(`{"id":7,"patch":[{"value":{"id":0},"op":"add","path":"/items/0"}]}`)
}

func TestALongListIsComparedInLittleMemory(t *testing.T) {
	list := `{"nodes":[` + strings.Repeat(`"a",`, 10_000)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	patch := patchBetween([]byte(list+`"b"]}`), []byte(list+`"c"]}`))
	runtime.ReadMemStats(&after)
	if took := after.TotalAlloc - before.TotalAlloc; took > 50<<20 || string(patch) != `[{"value":"c","op":"replace","path":"/nodes/10000"}]` {
		t.Errorf("it took %d bytes, for %s", took, patch)
	}
}

func TestAnErrorIsSentOnceAndThenItsEnd(t *testing.T) {
	var calls atomic.Int32
	p := open(t, func(w http.ResponseWriter, _ *http.Request) {
		if call := calls.Add(1); call == 2 || call == 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
			_, _ = io.WriteString(w, `{"code": 14, "message": "the matcher is away", "details": []}`)
			return
		}
		_, _ = io.WriteString(w, `{}`)
	})
	p.order(1, "/v1/graph")
	p.expect(`{"id":1,"value":{}}`)
	p.changes.Fire()
	p.expect(`{"id":1,"error":{"code":14,"message":"the matcher is away"}}`)
	p.expect(`{"id":1}`)
}

func TestAStreamIsOpenedAgainAndEndsWithItsWatch(t *testing.T) {
	var calls atomic.Int32
	ended := make(chan struct{})
	p := open(t, func(w http.ResponseWriter, request *http.Request) {
		call := calls.Add(1)
		fmt.Fprintf(w, `{"result":{"n":%d}}`+"\n", call)
		w.(http.Flusher).Flush()
		if call == 1 {
			_, _ = io.WriteString(w, `{"error":{"code":10,"message":"it has moved"}}`+"\n")
			return
		}
		<-request.Context().Done()
		close(ended)
	})
	p.order(1, "/v1/sources/a/samples")
	p.expect(`{"id":1,"item":{"n":1}}`)
	p.expect(`{"id":1,"error":{"code":10,"message":"it has moved"}}`)
	p.expect(`{"id":1,"item":{"n":2}}`)
	p.order(1, "")
	<-ended
}

func TestAnExpiredTokenEndsTheConnection(t *testing.T) {
	p := open(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"code": 16, "message": "Bearer token not accepted"}`, http.StatusUnauthorized)
	})
	p.order(1, "/v1/graph")
	if got, err := p.next(); websocket.CloseStatus(err) != closeUnauthenticated {
		t.Errorf("got %s and %v", got, err)
	}
}

func TestOrdersAreLimited(t *testing.T) {
	p := open(t, func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() })
	p.order(1, "/status")
	p.expect(`{"id":1,"error":{"code":3,"message":"a watch needs a positive id, and a path below /v1/"}}`)
	for id := range maxWatches + 1 {
		p.order(id+1, "/v1/graph")
	}
	p.expect(`{"id":33,"error":{"code":8,"message":"a connection may have at most 32 watches"}}`)
}

func TestOnlyOurOwnPagesConnect(t *testing.T) {
	for _, c := range []struct {
		origin, forwarded string
		refused           bool
	}{
		{"https://gateway.example", "", false},
		{"https://public.example", "public.example, inner.example", false},
		{"https://other.example", "", true},
		{"https://other.example", "public.example", true},
		{"null", "", true},
	} {
		request, reply := httptest.NewRequest(http.MethodGet, "https://gateway.example/v1/watch", nil), httptest.NewRecorder()
		request.Header = http.Header{"Origin": {c.origin}, "X-Forwarded-Host": {c.forwarded}}
		if new(Server).ServeHTTP(reply, request); (reply.Code == http.StatusForbidden) != c.refused {
			t.Errorf("%+v: got %d", c, reply.Code)
		}
	}
}

func TestThePageEndsUpWithEachReply(t *testing.T) {
	type item struct {
		Name string   `json:"name"`
		Pods []string `json:"pods"`
	}
	word := rapid.SampledFrom([]string{"a", "b", "c", "d/~e", strings.Repeat("long", 200)})
	items := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) item { return item{word.Draw(t, ""), rapid.SliceOfN(word, 0, 4).Draw(t, "")} }), 0, 8)
	rapid.Check(t, func(t *rapid.T) {
		last := lastReply{room: semaphore.NewWeighted(keptBytes)}
		var has []byte
		for range 5 {
			reply, _ := json.Marshal(map[string]any{"items": items.Draw(t, "items"), "padding": strings.Repeat(" ", 50000)})
			if m := last.replace(reply); m.Value != nil {
				has = m.Value
			} else if m.Patch != nil {
				patch, err := jsonpatch.DecodePatch(m.Patch)
				if err == nil {
					has, err = patch.Apply(has)
				}
				if err != nil {
					t.Fatalf("%s: %v", m.Patch, err)
				}
			}
			if !jsonpatch.Equal(has, reply) {
				t.Fatalf("the page has %.500s, want %.500s", has, reply)
			}
		}
	})
}
