package launch

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"software.sslmate.com/src/go-pkcs12"

	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/database/agent"
)

const (
	keystore   = confDir + "/keystore.p12"
	truststore = confDir + "/truststore.p12"
	jmxUsers   = confDir + "/" + node.KeyJMXUsers
	// nodetoolLogin is apart from jmxUsers, where Java replaces each password by its hash.
	nodetoolLogin = confDir + "/nodetool.password"
	nodetoolUser  = "bitflow-nodetool"
)

// Secrets turns the mounted Secrets into the files that Java reads. The zero value is ready for use.
type Secrets struct {
	certificates, jmxUsers []byte
	nodetool               string
}

// WriteJMXUsers lets in those of the Secret, if there is one, and nodetool in this pod.
func (s *Secrets) WriteJMXUsers() error {
	if s.nodetool == "" {
		s.nodetool = nodetoolUser + " " + rand.Text() + "\n"
	}
	users, err := os.ReadFile(node.JMXDir + "/" + node.KeyJMXUsers)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	users = append([]byte(s.nodetool), users...)
	if bytes.Equal(users, s.jmxUsers) {
		return nil
	}
	err = errors.Join(replaceFile(nodetoolLogin, []byte(s.nodetool)), replaceFile(jmxUsers, users))
	if err == nil {
		s.jmxUsers = users
	}
	return err
}

// WriteStores writes the key and the authorities, if they have changed. After an error, the earlier ones stay.
func (s *Secrets) WriteStores() (changed bool, err error) {
	authority, certificate, key, err := agent.ReadTLS(agent.TLSDir)
	all := bytes.Join([][]byte{authority, certificate, key}, nil)
	if err != nil || bytes.Equal(all, s.certificates) {
		return false, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return false, fmt.Errorf("%s and %s: %w", agent.KeyCertificate, agent.KeyPrivate, err)
	}
	trusted := certificatesIn(authority)
	if len(trusted) == 0 {
		return false, errors.New(agent.KeyAuthority + " holds no certificate")
	}
	// Older builds of Java 11 read no newer encoding.
	keys, keysErr := pkcs12.Legacy.Encode(pair.PrivateKey, pair.Leaf, certificatesIn(certificate)[1:], storePassword)
	trust, trustErr := pkcs12.Legacy.EncodeTrustStore(trusted, storePassword)
	if err := errors.Join(keysErr, trustErr); err != nil {
		return false, err
	}
	err = errors.Join(replaceFile(keystore, keys), replaceFile(truststore, trust))
	if err != nil {
		return false, err
	}
	s.certificates = all
	return true, nil
}

func certificatesIn(text []byte) (found []*x509.Certificate) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			found = append(found, certificate)
		}
	}
	return found
}
