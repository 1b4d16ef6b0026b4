package credentials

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

// echo serves the credentials that it was shown in the form cert=NAME header=TEXT referer=URL, or redirects to the parameter "to".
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
	fmt.Fprintf(w, "cert=%s header=%s referer=%s;", cert, header, r.Referer())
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

func servePlain(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(echo))
	t.Cleanup(server.Close)
	return server.URL
}

func clientOf(t *testing.T, flags Flags) *http.Client {
	client, err := flags.Client()
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// get returns the reply, or the error.
func get(client *http.Client, address string) string {
	response, err := client.Get(address)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func expect(t *testing.T, client *http.Client, address, want string) {
	t.Helper()
	if got := get(client, address); !strings.Contains(got, want) {
		t.Errorf("%s: got %s, want %s", address, got, want)
	}
}

func TestATokenAndAPasswordRotate(t *testing.T) {
	secret, address := write(t, filepath.Join(t.TempDir(), "secret"), "first\n"), servePlain(t)
	token, basic := clientOf(t, Flags{tokenFile: secret}), clientOf(t, Flags{basicAuth: basicAuth{Username: "me", PasswordFile: secret}})
	expect(t, token, address, "cert= header=first ")
	expect(t, basic, address, "cert= header=me:first ")
	write(t, secret, "second\r\n")
	expect(t, token, address, "cert= header=second ")
	expect(t, basic, address, "cert= header=me:second ")
}

func TestCertificatesRotate(t *testing.T) {
	servers, clients := t.TempDir(), t.TempDir()
	caFile, caKey := certify(t, servers, "exporter")
	certFile, keyFile := certify(t, clients, "first")
	address := serveTLS(t, caFile, caKey)
	client := clientOf(t, Flags{tls: tlsFiles{CAFile: caFile, CertFile: certFile, KeyFile: keyFile, ServerName: "exporter"}})
	expect(t, client, address, "cert=first header= ")
	expect(t, clientOf(t, Flags{tls: tlsFiles{ServerName: "exporter"}}), address, "unknown authority")

	certify(t, clients, "second")
	expect(t, client, address, "cert=second header= ")
	certify(t, servers, "exporter")
	expect(t, client, serveTLS(t, caFile, caKey), "cert=second header= ")
	expect(t, client, address, "unknown authority")
}

func TestCredentialsStayWithTheTarget(t *testing.T) {
	certFile, keyFile := certify(t, t.TempDir(), "me")
	client := clientOf(t, Flags{
		tokenFile: write(t, filepath.Join(t.TempDir(), "token"), "t"),
		tls:       tlsFiles{CertFile: certFile, KeyFile: keyFile, InsecureSkipVerify: true},
	})
	target, another, plain := serveTLS(t, certFile, keyFile), serveTLS(t, certFile, keyFile), servePlain(t)
	expect(t, client, target+"?to=/moved", "cert=me header=t referer=;")
	expect(t, client, plain+"?to="+target, "cert=me header=t referer=;")
	for _, to := range []string{another, plain, strings.Replace(target, "127.0.0.1", "localhost", 1), another + "?to=" + target} {
		expect(t, client, target+"?to="+to, "cert= header= referer=;")
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	text := write(t, filepath.Join(t.TempDir(), "text"), "hunter2")
	for want, access := range map[string]Flags{
		"--bearer-token-file: cannot read": {tokenFile: "hunter2"},
		"needs --username":                 {basicAuth: basicAuth{PasswordFile: text}},
		"either --bearer-token-file":       {tokenFile: text, basicAuth: basicAuth{Username: "me"}},
		"need each other":                  {tls: tlsFiles{CertFile: text}},
		"--ca-file: ":                      {tls: tlsFiles{CAFile: text}},
		"--cert-file and --key-file: ":     {tls: tlsFiles{CertFile: text, KeyFile: text}},
	} {
		if _, err := access.Client(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
