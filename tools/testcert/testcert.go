// Package testcert gives tests certificates for loopback.
package testcert

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Files are a CA, and a certificate from it that serves 127.0.0.1 and the name broker.test, and is good for a client too.
type Files struct{ CA, Cert, Key string }

// New writes them to a folder of the test's.
func New(t testing.TB) Files {
	dir := t.TempDir()
	f := Files{filepath.Join(dir, "ca.crt"), filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")}
	f.Renew(t)
	return f
}

// Parameters are those of an endpoint's URL that name the files.
func (f Files) Parameters() string {
	return "ca_file=" + f.CA + "&cert_file=" + f.Cert + "&key_file=" + f.Key
}

// Renew replaces all three with ones that have nothing to do with the last.
func (f Files) Renew(t testing.TB) {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	write := func(path, kind string, content []byte) {
		check(os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), 0o600))
	}
	caKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(err)
	from, until := time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test CA"}, NotBefore: from, NotAfter: until, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	signed, err := x509.CreateCertificate(rand.Reader, ca, ca, &caKey.PublicKey, caKey)
	check(err)
	write(f.CA, "CERTIFICATE", signed)
	signed, err = x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, NotBefore: from, NotAfter: until, DNSNames: []string{"broker.test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, ca, &key.PublicKey, caKey)
	check(err)
	write(f.Cert, "CERTIFICATE", signed)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	check(err)
	write(f.Key, "PRIVATE KEY", private)
}
