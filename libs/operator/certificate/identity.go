// Package certificate makes and checks the certificate that the services of one installation
// share. It is kept in a Secret, under the keys that cert-manager uses too.
package certificate

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"time"
)

const (
	certKey         = "tls.crt"
	privateKey      = "tls.key"
	authorityKey    = "ca.crt"
	authoritySigner = "ca.key"
)

// Identity is a certificate that is valid for one name, as a server and as a client.
type Identity struct {
	pair        tls.Certificate
	authorities *x509.CertPool
	name        string
}

// Load reads a Secret's data. It refuses what would fail every handshake.
func Load(data map[string][]byte, name string, now time.Time) (*Identity, error) {
	pair, err := tls.X509KeyPair(data[certKey], data[privateKey])
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", certKey, privateKey, err)
	}
	identity := &Identity{pair: pair, authorities: x509.NewCertPool(), name: name}
	if !identity.authorities.AppendCertsFromPEM(data[authorityKey]) {
		return nil, fmt.Errorf("%s holds no certificate", authorityKey)
	}
	intermediates := x509.NewCertPool()
	intermediates.AppendCertsFromPEM(data[certKey])
	for role, usage := range map[string]x509.ExtKeyUsage{"server": x509.ExtKeyUsageServerAuth, "client": x509.ExtKeyUsageClientAuth} {
		if _, err := pair.Leaf.Verify(x509.VerifyOptions{
			DNSName: name, Roots: identity.authorities, Intermediates: intermediates, CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{usage},
		}); err != nil {
			return nil, fmt.Errorf("%s cannot be used by a %s: %w", certKey, role, err)
		}
	}
	return identity, nil
}

// Expires returns when the certificate does.
func (i *Identity) Expires() time.Time { return i.pair.Leaf.NotAfter }

// Certificate returns what a public server presents.
func (i *Identity) Certificate() *tls.Certificate { return &i.pair }

// Mutual returns the configuration for either end of a connection between services.
func (i *Identity) Mutual() *tls.Config {
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{i.pair},
		ServerName:   i.name,
		RootCAs:      i.authorities,
		ClientCAs:    i.authorities,
		ClientAuth:   tls.RequireAndVerifyClientCert,
		// A company's authority signs for other workloads too, so clients have to show the name as well.
		VerifyConnection: func(state tls.ConnectionState) error { return state.PeerCertificates[0].VerifyHostname(i.name) },
	}
}
