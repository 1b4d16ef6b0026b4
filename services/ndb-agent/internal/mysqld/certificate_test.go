package mysqld

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"strings"
	"testing"
	"time"
)

// issue puts a self-signed certificate into the pod's Secret, and returns it. Tests tell them apart by the year that they end in.
func (p *pod) issue(t *testing.T, year int, key crypto.Signer) []byte {
	if key == nil {
		var err error
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		check(t, err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	write(t, p.place.tls+"/ca.crt", string(certificate))
	write(t, p.place.tls+"/tls.crt", string(certificate))
	write(t, p.place.tls+"/tls.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	return certificate
}

func (p *pod) awaitCertificate(t *testing.T, year int, problem string) {
	t.Helper()
	p.await(t, "the certificate", func() bool {
		got := p.server().GetCertificateError()
		return p.observation().certificateExpiry.Year() == year && strings.Contains(got, problem) && (got == "") == (problem == "")
	})
	check(t, p.root.Ping())
}

func (p *pod) certificates(t *testing.T) {
	p.issue(t, 2101, nil)
	p.awaitCertificate(t, 2101, "")
	p.issue(t, 2102, nil)
	check(t, os.Remove(p.place.tls+"/ca.crt"))
	p.awaitCertificate(t, 2102, "")

	write(t, p.place.tls+"/tls.key", "no key")
	p.awaitCertificate(t, 2102, "tls.key")
	// Go takes a key this short, but OpenSSL does not.
	weak, err := rsa.GenerateKey(rand.Reader, 1024)
	check(t, err)
	p.issue(t, 2103, weak)
	p.awaitCertificate(t, 2102, "mysqld refuses")
	p.issue(t, 2001, nil)
	p.awaitCertificate(t, 2102, "expired")
}
