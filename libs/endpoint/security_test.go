package endpoint_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/zap/zaptest/observer"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/testcert"
)

func secretFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "secret")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (l logs) awaitError(t *testing.T, text string) {
	t.Helper()
	eventually(t, text, func() bool {
		return l.Filter(func(e observer.LoggedEntry) bool { return strings.Contains(fmt.Sprint(e.ContextMap()["error"]), text) }).Len() > 0
	})
}

func TestAServerGivesItsSamplesOnlyToThoseItAdmits(t *testing.T) {
	for _, c := range []struct{ server, client, refusal string }{
		{"listen://:0?", "tcp://%s?", "credentials"},
		{"json+https://:0/data#", "https://%s/data#", "401"},
	} {
		t.Run(c.server, func(t *testing.T) {
			t.Parallel()
			certificates, token := testcert.New(t), "&token_file="+secretFile(t, "right\n")
			out := produce(t, c.server+certificates.Parameters()+token, endpoint.Options{})
			client := fmt.Sprintf(c.client, out.address(t))
			refused := map[string]consumer{
				"unknown authority":    consume(t, client+"tls=true"),
				"certificate required": consume(t, client+"ca_file="+certificates.CA+token),
				"not other.test":       consume(t, client+certificates.Parameters()+token+"&server_name=other.test"),
				c.refusal:              consume(t, client+certificates.Parameters()),
				"the server refuses":   consume(t, client+certificates.Parameters()+"&token_file="+secretFile(t, "wrong")),
			}
			for cause, in := range refused {
				in.awaitError(t, cause)
			}
			if stats := out.Stats(); stats.Connects > 0 {
				t.Fatalf("a client was admitted: %+v", stats)
			}
			admitted := consume(t, client+certificates.Parameters()+token)
			out.send(t, upTo(100)...)
			admitted.expect(t, upTo(100)...)
		})
	}
}

func TestASenderLosesNothingWhileItIsRefusedAndFilesMayRotate(t *testing.T) {
	t.Parallel()
	certificates, password := testcert.New(t), secretFile(t, "old")
	login := "?" + certificates.Parameters() + "&username=me&password_file="
	in := consume(t, "listen://:0"+login+password)
	certificates.Renew(t)
	produce(t, "tcp://"+in.address(t)+"?"+certificates.Parameters(), endpoint.Options{}).awaitError(t, "it demands credentials")
	out := produce(t, "tcp://"+in.address(t)+login+secretFile(t, "\ufeffnew\r\n"), endpoint.Options{})
	out.awaitError(t, "the credentials are wrong")

	check(t, os.WriteFile(password, []byte("new"), 0o600))
	out.send(t, upTo(100)...)
	in.expect(t, upTo(100)...)
}

func TestTheQueryOfAnHTTPInputGoesToTheServer(t *testing.T) {
	t.Parallel()
	const query = "tls=true&username=a%20b&token_file=%2Fx"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == query && r.Header.Get("Authorization") == "Bearer t" {
			_ = stream.NewWriter(w, stream.CSV).Write(numbered(1))
		}
	}))
	t.Cleanup(server.Close)
	consume(t, server.URL+"/?"+query+"#token_file="+secretFile(t, "t")).expect(t, 1)
}

func TestMistakesInTheParametersAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"listen://:1?cert_file=a":                       "need each other",
		"listen://:1?token_file=":                       "token_file needs exactly one value",
		"listen://:1?tls=yes":                           "true or false",
		"listen://:1?tls=true&tokenfile=a":              `unknown parameter "tokenfile"`,
		"tcp://h:1?ca_file=a&tls=false":                 "contradicts",
		"tcp://h:1?password_file=a":                     "needs a username",
		"tcp://me@h:1?username=you":                     "name once",
		"tcp://h:1?username=me&token_file=a":            "either",
		"http://:1/data?token_file=a":                   "follow a #",
		"https://:1/data":                               "cert_file",
		"listen://:0?tls=true":                          "needs cert_file and key_file",
		"listen://:0?token_file=/missing/hunter2":       "token_file cannot be read: no such file",
		"listen://:0?token_file=" + os.DevNull:          "not a regular file",
		"listen://:0?token_file=" + secretFile(t, "\n"): "must hold one line",
	} {
		e, err := endpoint.ParseOutput(text)
		if err == nil {
			opts, _ := observed(endpoint.Options{})
			_, err = endpoint.Open(t.Context(), e, opts)
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: error = %v, want %q", text, err, want)
		}
	}
}

func TestASourceNamesOnlyTheFilesThatThePodSetsAside(t *testing.T) {
	for _, c := range []struct {
		url, folder string
		allowed     bool
	}{
		{"tcp://h:1?token_file=/run/token", "", false},
		{"tcp://h:1?token_file=token", "", false},
		{"http://h/dataSources/p#token_file=/run/token", "", false},
		{"tcp://h:1#username_file=/run/token", "/sources", false},
		{"tcp://h:1?username=a&password_file=/sources/../run/token", "/sources", false},
		{"tcp://h:1?token_file=/sources/link/%2E%2E/token", "/sources", false},
		{"tcp://h:1?token_file=/sources-of-others/token", "/sources", false},
		{"tcp://h:1?cert_file=/sources/tls.crt&key_file=/own/tls.key", "/sources", false},
		{"tcp://h:1?cert_file=/sources/tls.crt&key_file=/sources/tls.key", "/sources/", true},
		{"tcp://h:1?ca_file=/own/ca.crt", "", true},
	} {
		t.Setenv("BITFLOW_SOURCE_CREDENTIALS_DIR", c.folder)
		t.Setenv("BITFLOW_DATA_SOURCE", c.url)
		for _, text := range []string{c.url, "json+" + c.url} {
			if _, err := endpoint.ParseInput(text); (err == nil) != c.allowed {
				t.Errorf("%s with the folder %q: error = %v", text, c.folder, err)
			}
		}
	}
}

func TestAnAddressThatOnlyStartsLikeTheSourcesIsThePodsOwn(t *testing.T) {
	t.Setenv("BITFLOW_DATA_SOURCE", "tcp://h:1")
	if _, err := endpoint.ParseOutput("tcp://h:10?token_file=/own/token"); err != nil {
		t.Error(err)
	}
}

func TestAListedSourceGetsItsCredentialsFromItsSecret(t *testing.T) {
	t.Parallel()
	token := secretFile(t, "t")
	out := produce(t, "listen://:0?token_file="+token, endpoint.Options{})
	source := "tcp://" + out.address(t)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("credentialsFor") == source {
			_, _ = fmt.Fprint(w, `{"authorization": "Bearer t"}`)
		} else {
			_, _ = fmt.Fprintf(w, "[%q, %q]", source, source+"?token_file="+token)
		}
	}))
	t.Cleanup(gateway.Close)
	in := consumeWith(t, gateway.URL, endpoint.Options{Operator: endpoint.Operator{URL: gateway.URL, Pod: "p"}})
	in.awaitError(t, "token_file must be below $BITFLOW_SOURCE_CREDENTIALS_DIR")
	out.send(t, 1, 2)
	in.expect(t, 1, 2)
}

func TestTailSaysWhatItCannotRead(t *testing.T) {
	guarded := produce(t, "listen://:0?token_file="+secretFile(t, "t"), endpoint.Options{})
	for source, want := range map[string]string{
		"json+kafka://127.0.0.1:1/topic":  "on a broker",
		"NATS://127.0.0.1:1/subject":      "on a broker",
		"otlp+http://127.0.0.1:1":         "pushed",
		"tcp://127.0.0.1:1?token_file=/a": "names files",
		"https://127.0.0.1:1/#ca_file=/a": "names files",
		"tcp://" + guarded.address(t):     "demands credentials",
	} {
		how := endpoint.Tailing{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}, Admit: func(int) error { return nil }}
		if err := endpoint.Tail(t.Context(), source, how, nil); !errors.Is(err, endpoint.ErrNoStream) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %q", source, err, want)
		}
	}
}
