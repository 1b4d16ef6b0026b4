package certificate

import (
	"bytes"
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"strings"
	"testing"
	"time"
)

const ours = "bitflow-gateway.ops.svc"

func renewed(t *testing.T, data map[string][]byte, name string, now time.Time) map[string][]byte {
	t.Helper()
	next, err := Renew(data, []string{name}, now)
	if err != nil {
		t.Fatal(err)
	}
	return next
}

func with(data map[string][]byte, key string, value []byte) map[string][]byte {
	changed := maps.Clone(data)
	changed[key] = value
	return changed
}

func TestRenew(t *testing.T) {
	now := time.Now()
	first := renewed(t, nil, ours, now)
	for name, test := range map[string]struct {
		data                    map[string][]byte
		after                   time.Duration
		wantCert, wantAuthority bool
	}{
		"a young certificate stays":                  {data: first, after: 59 * day},
		"an old one is signed by the same authority": {data: first, after: 61 * day, wantCert: true},
		"so is a torn one":                           {data: with(first, certKey, []byte("torn")), wantCert: true},
		"and one for another name":                   {data: renewed(t, first, "other", now), wantCert: true},
		"an authority that would end first is new":   {data: first, after: 3600 * day, wantCert: true, wantAuthority: true},
		"so is one whose key is lost":                {data: with(first, authoritySigner, nil), after: 61 * day, wantCert: true, wantAuthority: true},
	} {
		t.Run(name, func(t *testing.T) {
			next := renewed(t, test.data, ours, now.Add(test.after))
			cert, authority := next != nil, next != nil && !bytes.Equal(next[authorityKey], first[authorityKey])
			if cert != test.wantCert || authority != test.wantAuthority {
				t.Errorf("new certificate and authority: got %v and %v, want %v and %v", cert, authority, test.wantCert, test.wantAuthority)
			}
			if cert && renewed(t, next, ours, now.Add(test.after)) != nil {
				t.Error("what was just renewed is due again")
			}
		})
	}
}

func TestLoadNamesWhatIsWrong(t *testing.T) {
	now := time.Now()
	good, foreign := renewed(t, nil, ours, now), renewed(t, nil, ours, now)
	for want, data := range map[string]map[string][]byte{
		"tls.crt and tls.key":         with(good, privateKey, foreign[privateKey]),
		"ca.crt holds no certificate": with(good, authorityKey, nil),
		"unknown authority":           with(good, authorityKey, foreign[authorityKey]),
		"not " + ours:                 renewed(t, nil, "other", now),
		"expired":                     renewed(t, nil, ours, now.Add(-100*day)),
	} {
		if _, err := Load(data, ours, now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestOnlyTheInstallationsOwnCertificateIsLetIn(t *testing.T) {
	now := time.Now()
	data := renewed(t, nil, ours, now)
	load := func(data map[string][]byte, name string) *Identity {
		identity, err := Load(data, name, now)
		if err != nil {
			t.Fatal(err)
		}
		return identity
	}
	server := load(data, ours)
	for name, test := range map[string]struct {
		shows []tls.Certificate
		want  bool
	}{
		"its own":                          {[]tls.Certificate{server.pair}, true},
		"its successor":                    {[]tls.Certificate{load(renewed(t, with(data, certKey, nil), ours, now), ours).pair}, true},
		"none":                             {nil, false},
		"the name, from another authority": {[]tls.Certificate{load(renewed(t, nil, ours, now), ours).pair}, false},
		"another name, from the same one":  {[]tls.Certificate{load(renewed(t, data, "other", now), "other").pair}, false},
	} {
		t.Run(name, func(t *testing.T) {
			client := server.Mutual()
			client.Certificates = test.shows
			if err := handshake(t, server.Mutual(), client); (err == nil) != test.want {
				t.Errorf("got %v, want it let in: %v", err, test.want)
			}
		})
	}
}

func handshake(t *testing.T, server, client *tls.Config) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	verdict := make(chan error, 1)
	go func() {
		connection, err := listener.Accept()
		if err == nil {
			defer connection.Close()
			err = tls.Server(connection, server).Handshake()
		}
		verdict <- err
	}()
	connection, err := tls.Dial("tcp", listener.Addr().String(), client)
	if err == nil {
		defer connection.Close()
	}
	return errors.Join(err, <-verdict)
}
