package service

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"bitflow.com/bitflow/libs/operator/certificate"
)

// How long the issuer waits before it looks at the Secret again, after success and after failure.
const renewCheck, renewRetry = time.Hour, 5 * time.Second

var expiryGauge = Metrics.NewGaugeVec(prometheus.GaugeOpts{
	Name: "bitflow_certificate_expiry_timestamp_seconds", Help: "When the certificate that this replica presents expires.",
}, nil) // a vector, so that there is no series without a certificate

// keyring is gRPC credentials that use, for each handshake, what the Secret held last.
type keyring struct {
	credentials.TransportCredentials
	secret, name string
	identity     atomic.Pointer[certificate.Identity]
}

// loadCertificate follows the Secret through the API. A mounted one would be up to a minute behind.
func (s *Service) loadCertificate() error {
	s.credentials = insecure.NewCredentials()
	if s.TLSSecret == "" {
		return nil
	}
	k := &keyring{TransportCredentials: credentials.NewTLS(nil), secret: s.TLSSecret, name: s.certificateNames()[0]}
	s.credentials, s.keyring = k, k
	s.ReadyWhen(func() bool { return k.identity.Load() != nil })

	changed := make(chan struct{}, 1)
	if s.IssueTLS {
		s.Go(func(ctx context.Context) error { s.keepIssuing(ctx, changed); return nil })
	}
	s.Log.Info("Waiting for a certificate", zap.String("secret", s.TLSSecret))
	Watch(s, &corev1.Secret{}, Named(s.Namespace, s.TLSSecret), func(secret *corev1.Secret, _ bool) {
		if identity, err := certificate.Load(secret.Data, k.name, time.Now()); err == nil {
			k.identity.Store(identity)
			expiryGauge.WithLabelValues().Set(float64(identity.Expires().Unix()))
		} else if len(secret.Data) > 0 {
			s.Log.Error("The Secret cannot be used; the last good certificate stays, if any", zap.String("secret", secret.Name), zap.Error(err))
		}
		Nudge(changed)
	})
	return nil
}

// certificateNames are those under which users reach the gateway, through a port-forward too.
func (c *Config) certificateNames() []string {
	name := c.Name + "-gateway." + c.Namespace + ".svc"
	return []string{name, strings.TrimSuffix(name, ".svc"), c.Name + "-gateway", "localhost"}
}

// keepIssuing runs on every replica, as none can lead before it has a certificate. The Secret's
// resourceVersion decides between them.
func (s *Service) keepIssuing(ctx context.Context, changed <-chan struct{}) {
	for ctx.Err() == nil {
		wait := renewCheck
		if err := s.renewCertificate(ctx); err != nil && ctx.Err() == nil {
			s.Log.Error("Cannot renew the certificate", zap.String("secret", s.TLSSecret), zap.Error(err))
			wait = renewRetry
		}
		select {
		case <-changed:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

func (s *Service) renewCertificate(ctx context.Context) error {
	secret := &corev1.Secret{}
	secret.Namespace, secret.Name = s.Namespace, s.TLSSecret
	_, err := controllerutil.CreateOrUpdate(ctx, s.Delegate, secret, func() error {
		data, err := certificate.Renew(secret.Data, s.certificateNames(), time.Now())
		if data != nil {
			secret.Data = data
		}
		return err
	})
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return nil // the watch will bring what another replica wrote
	}
	return err
}

func (k *keyring) current() (*certificate.Identity, error) {
	if identity := k.identity.Load(); identity != nil {
		return identity, nil
	}
	return nil, fmt.Errorf("there is no certificate in Secret %q yet", k.secret)
}

func (k *keyring) ClientHandshake(ctx context.Context, _ string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	identity, err := k.current()
	if err != nil {
		return nil, nil, err
	}
	return credentials.NewTLS(identity.Mutual()).ClientHandshake(ctx, k.name, raw)
}

func (k *keyring) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	identity, err := k.current()
	if err != nil {
		return nil, nil, err
	}
	return credentials.NewTLS(identity.Mutual()).ServerHandshake(raw)
}

func (k *keyring) Clone() credentials.TransportCredentials { return k }

// public is the configuration of a port whose callers show no certificate.
func (k *keyring) public() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		NextProtos: []string{"h2", "http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			identity, err := k.current()
			if err != nil {
				return nil, err
			}
			return identity.Certificate(), nil
		},
	}
}
