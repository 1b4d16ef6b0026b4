package scrape

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/config"
)

func write(t *testing.T, path, content string) string {
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// certify writes a self-signed certificate for a name to DIR/crt, and its key to DIR/key.
func certify(t *testing.T, dir, name string) (certFile, keyFile string) {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	return write(t, filepath.Join(dir, "crt"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}))),
		write(t, filepath.Join(dir, "key"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

// echo serves the credentials that it was shown as labels, or redirects to the parameter "to".
func echo(w http.ResponseWriter, r *http.Request) {
	if to := r.FormValue("to"); to != "" {
		http.Redirect(w, r, to, http.StatusFound)
		return
	}
	header, cert := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), ""
	if user, password, ok := r.BasicAuth(); ok {
		header = user + ":" + password
	}
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		cert = r.TLS.PeerCertificates[0].Subject.CommonName
	}
	fmt.Fprintf(w, "saw{header=%q,cert=%q,referer=%q} 1\n", header, cert, r.Referer())
}

func serveTLS(t *testing.T, certFile, keyFile string) string {
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(echo))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequestClientCert}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func expect(t *testing.T, client *http.Client, address, want string) {
	t.Helper()
	if got := scrapeOnce(t, client, address); !strings.Contains(got, want) {
		t.Errorf("%s: got %s, want %s", address, got, want)
	}
}

func TestATokenAndAPasswordRotate(t *testing.T) {
	secret, address := write(t, filepath.Join(t.TempDir(), "secret"), "first\n"), serve(t, echo)
	token, basic := clientOf(t, Access{tokenFile: secret}), clientOf(t, Access{basicAuth: config.BasicAuth{Username: "me", PasswordFile: secret}})
	expect(t, token, address, "saw{header=first}")
	expect(t, basic, address, "saw{header=me:first}")
	write(t, secret, "second\r\n")
	expect(t, token, address, "saw{header=second}")
	expect(t, basic, address, "saw{header=me:second}")
}

func TestCertificatesRotate(t *testing.T) {
	servers, clients := t.TempDir(), t.TempDir()
	caFile, caKey := certify(t, servers, "exporter")
	certFile, keyFile := certify(t, clients, "first")
	address := serveTLS(t, caFile, caKey)
	client := clientOf(t, Access{tls: config.TLSConfig{CAFile: caFile, CertFile: certFile, KeyFile: keyFile, ServerName: "exporter"}})
	expect(t, client, address, "saw{cert=first}")
	expect(t, clientOf(t, Access{tls: config.TLSConfig{ServerName: "exporter"}}), address, "unknown authority")

	certify(t, clients, "second")
	expect(t, client, address, "saw{cert=second}")
	certify(t, servers, "exporter")
	expect(t, client, serveTLS(t, caFile, caKey), "saw{cert=second}")
	expect(t, client, address, "unknown authority")
}

func TestCredentialsStayWithTheTarget(t *testing.T) {
	certFile, keyFile := certify(t, t.TempDir(), "me")
	client := clientOf(t, Access{
		tokenFile: write(t, filepath.Join(t.TempDir(), "token"), "t"),
		tls:       config.TLSConfig{CertFile: certFile, KeyFile: keyFile, InsecureSkipVerify: true},
	})
	target, another, plain := serveTLS(t, certFile, keyFile), serveTLS(t, certFile, keyFile), serve(t, echo)
	expect(t, client, target+"?to=/moved", "saw{cert=me header=t}")
	expect(t, client, plain+"?to="+target, "saw{cert=me header=t}")
	for _, to := range []string{another, plain, strings.Replace(target, "127.0.0.1", "localhost", 1), another + "?to=" + target} {
		expect(t, client, target+"?to="+to, "saw=1")
	}
}

func TestBadAccessFlagsAreRefused(t *testing.T) {
	text := write(t, filepath.Join(t.TempDir(), "text"), "hunter2")
	for want, access := range map[string]Access{
		"--bearer-token-file: cannot read": {tokenFile: "hunter2"},
		"needs --username":                 {basicAuth: config.BasicAuth{PasswordFile: text}},
		"either --bearer-token-file":       {tokenFile: text, basicAuth: config.BasicAuth{Username: "me"}},
		"need each other":                  {tls: config.TLSConfig{CertFile: text}},
		"--ca-file: ":                      {tls: config.TLSConfig{CAFile: text}},
		"--cert-file and --key-file: ":     {tls: config.TLSConfig{CertFile: text, KeyFile: text}},
	} {
		if _, err := access.Client(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
