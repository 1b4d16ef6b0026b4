package certificate

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"maps"
	"time"
)

const (
	day               = 24 * time.Hour
	lifetime          = 90 * day
	renewBefore       = 30 * day
	authorityLifetime = 3650 * day
	// clockSkew lets a node whose clock is behind accept a new certificate.
	clockSkew = time.Hour
)

// Renew returns the data that a Secret should hold from now on, or nil if it is fine as it is. The
// first of the names is the identity.
func Renew(data map[string][]byte, names []string, now time.Time) (map[string][]byte, error) {
	if current, err := Load(data, names[0], now); err == nil && current.Expires().Sub(now) > renewBefore {
		return nil, nil
	}
	next := map[string][]byte{}
	maps.Copy(next, data)

	authority, err := tls.X509KeyPair(data[authorityKey], data[authoritySigner])
	if err != nil || authority.Leaf.NotAfter.Before(now.Add(lifetime)) {
		if next[authorityKey], next[authoritySigner], err = NewAuthority("Bitflow authority", now); err != nil {
			return nil, err
		}
		if authority, err = tls.X509KeyPair(next[authorityKey], next[authoritySigner]); err != nil {
			return nil, err
		}
	}
	next[certKey], next[privateKey], err = Sign(authority, "Bitflow", names, now, now.Add(lifetime))
	if err != nil {
		return nil, err
	}
	// Storing what cannot be loaded would be renewed again at once, without end.
	if _, err := Load(next, names[0], now); err != nil {
		return nil, fmt.Errorf("%s and %s cannot sign; remove them to get new ones: %w", authorityKey, authoritySigner, err)
	}
	return next, nil
}

// NewAuthority returns one that lasts ten years, as PEM.
func NewAuthority(name string, now time.Time) (cert, key []byte, err error) {
	return issue(&x509.Certificate{
		Subject:  pkix.Name{CommonName: name},
		NotAfter: now.Add(authorityLifetime), KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true,
	}, nil, now)
}

// Sign returns a certificate for a server or a client with these DNS names, as PEM.
func Sign(authority tls.Certificate, subject string, names []string, now, expires time.Time) (cert, key []byte, err error) {
	return issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: subject}, DNSNames: names,
		NotAfter: expires, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, &authority, now)
}

// issue makes a key and its certificate, as PEM. Without an authority it signs itself.
func issue(template *x509.Certificate, authority *tls.Certificate, now time.Time) (cert, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	template.NotBefore = now.Add(-clockSkew)
	if cert, err = x509.CreateCertificate(rand.Reader, template, authority.Leaf, private.Public(), authority.PrivateKey); err != nil {
		return nil, nil, fmt.Errorf("sign a certificate: %w", err)
	}
	if key, err = x509.MarshalPKCS8PrivateKey(private); err != nil {
		return nil, nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), nil
}
