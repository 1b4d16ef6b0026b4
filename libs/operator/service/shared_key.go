package service

import (
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/x509"
)

// SharedKey returns 32 bytes for a purpose, which are the same on every replica and need no storage. They derive
// from the installation's private key, and change with it. Without a certificate they are no secret.
func (s *Service) SharedKey(purpose string) ([]byte, error) {
	secret := []byte(s.Name)
	if s.keyring != nil {
		identity, err := s.keyring.current()
		if err != nil {
			return nil, err
		}
		if secret, err = x509.MarshalPKCS8PrivateKey(identity.Certificate().PrivateKey); err != nil {
			return nil, err
		}
	}
	return hkdf.Key(sha256.New, secret, nil, purpose, sha256.Size)
}
