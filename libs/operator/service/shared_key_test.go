package service

import (
	"testing"
	"time"

	"bitflow.com/bitflow/libs/operator/certificate"
)

func TestASharedKeyFollowsFromThePrivateKeyAndThePurpose(t *testing.T) {
	issue := func() map[string][]byte {
		secret, err := certificate.Renew(nil, []string{"gateway"}, time.Now())
		if err != nil {
			t.Fatal(err)
		}
		return secret
	}
	keyOf := func(secret map[string][]byte, purpose string) string {
		identity, err := certificate.Load(secret, "gateway", time.Now())
		if err != nil {
			t.Fatal(err)
		}
		replica := &Service{Config: &Config{}, keyring: &keyring{}}
		replica.keyring.identity.Store(identity)
		key, err := replica.SharedKey(purpose)
		if err != nil || len(key) != 32 {
			t.Fatalf("got %d bytes and %v", len(key), err)
		}
		return string(key)
	}
	secret := issue()
	switch key := keyOf(secret, "a"); {
	case key != keyOf(secret, "a"):
		t.Error("two replicas have different keys")
	case key == keyOf(secret, "b"):
		t.Error("two purposes have the same key")
	case key == keyOf(issue(), "a"):
		t.Error("two installations of the same name have the same key")
	}
}
