//go:build linux

package function

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
)

// Each answers a call twice if asked to: by a fork, or where there is none, by a frame of its own for the call before.
var answersTwice = map[serverless.Environment]string{
	serverless.Python: `import os
def handler(p):
    if p.get("twice"): os.fork()
    return {"echo": p["n"]}`,
	serverless.Golang: `package main
import "os"
func Handler(p map[string]any) (any, error) {
	if p["twice"] == true { spare.Write([]byte("V\x00\x00\x00\x01\x00\x00\x00\x010")) }
	return map[string]any{"echo": p["n"]}, nil
}
var spare = os.NewFile(4, "replies")`,
	serverless.JavaScript: `exports.handler = (p) => {
  if (p.twice) require("node:fs").writeSync(4, "V\0\0\0\x01\0\0\0\x010");
  return { echo: p.n };
};`,
}

func TestACallerGetsTheAnswerToItsOwnCall(t *testing.T) {
	for environment, code := range answersTwice {
		t.Run(string(environment), func(t *testing.T) {
			s := start(t, environment, code, Options{MaxProcesses: 1})
			for n := range 20 {
				if got, want := s.mustCall(t, fmt.Sprintf(`{"n":%d,"twice":%t}`, n, n%3 == 0)), fmt.Sprintf(`{"echo":%d}`, n); got != want {
					t.Fatalf("got %s, want %s", got, want)
				}
			}
		})
	}
}

func TestPythonsNaNIsNull(t *testing.T) {
	s := start(t, serverless.Python, `def handler(p): return {"a": float("nan"), "b": [(1.5, -float("inf"))]}`, Options{})
	if got := s.mustCall(t, "{}"); got != `{"a":null,"b":[[1.5,null]]}` {
		t.Errorf("got %s", got)
	}
}

var fetches = map[serverless.Environment]string{
	serverless.Python: "import urllib.request\ndef handler(p): return urllib.request.urlopen(p['url']).status",
	serverless.JavaScript: `exports.handler = async (p) => {
  const { status } = await fetch(p.url);
  throw Object.assign(new Error("refused"), { status });
};`,
}

func TestOnlyARequestThatWasNotTakenCountsAsAServiceAway(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(map[string]int{"/busy": http.StatusServiceUnavailable, "/broken": http.StatusInternalServerError}[r.URL.Path])
	}))
	defer server.Close()
	gone, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || gone.Close() != nil {
		t.Fatal(err)
	}
	for environment, code := range fetches {
		s := start(t, environment, code, Options{})
		for url, want := range map[string]bool{"http://" + gone.Addr().String(): true, server.URL + "/busy": true, server.URL + "/broken": false} {
			if _, err := s.call(fmt.Sprintf(`{"url":%q}`, url)); err == nil || errors.Is(err, ErrServiceAway) != want {
				t.Errorf("%s, %s: %v; want away %t", environment, url, err, want)
			}
		}
	}
}

func FuzzReadFrame(f *testing.F) {
	f.Add(slices.Concat(newFrame(kindValue, 1, []byte("1")), newFrame(kindValue, 2, []byte("2"))), uint32(2))
	f.Add(newFrame(kindAway, 0, []byte("refused")), uint32(0))
	f.Fuzz(func(t *testing.T, written []byte, call uint32) {
		body, failed, err := readFrame(bufio.NewReader(bytes.NewReader(written)), kindValue, call)
		if err == nil && failed == nil && !bytes.Contains(written, newFrame(kindValue, call, body)) {
			t.Errorf("%q passes for the answer to call %d", body, call)
		}
	})
}
