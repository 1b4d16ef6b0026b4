package gateway

import (
	"context"
	"encoding/base64"
	"net/url"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// secretKept is how long a Secret is used before it is read again.
const secretKept = 5 * time.Second

// secrets reads them one by one, as a watch would need the right to list them all.
type secrets struct {
	reader client.Reader
	known  *cache.LRUExpireCache
}

func newSecrets(reader client.Reader) *secrets {
	return &secrets{reader, cache.NewLRUExpireCache(1000)}
}

func (s *secrets) get(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	key := client.ObjectKey{Namespace: namespace, Name: name}
	if known, ok := s.known.Get(key); ok {
		return known.(*corev1.Secret), nil
	}
	secret := &corev1.Secret{}
	switch err := s.reader.Get(ctx, key, secret); {
	case apierrors.IsNotFound(err):
		return nil, status.Errorf(codes.FailedPrecondition, "namespace %s has no Secret %q", namespace, name)
	case apierrors.IsForbidden(err):
		return nil, status.Errorf(codes.FailedPrecondition, "the gateway may not read Secret %q; set the chart's sources.secrets, or give it a Role", name)
	case err != nil:
		return nil, unavailable("API server", err)
	}
	s.known.Add(key, secret, secretKept)
	return secret, nil
}

// authorizationFor returns the Authorization header for a source, or "" if it names no Secret.
func (s *secrets) authorizationFor(ctx context.Context, source *pb.Source) (string, error) {
	if source.GetSecretName() == "" {
		return "", nil
	}
	secret, err := s.get(ctx, source.GetNamespace(), source.GetSecretName())
	if err != nil {
		return "", err
	}
	// Whoever may create a source could otherwise have any Secret of the namespace sent to a server of their own.
	if secret.Labels[apiv1.LabelSourceCredentials] != "true" {
		return "", status.Errorf(codes.FailedPrecondition, "Secret %q lacks the label %s=true", secret.Name, apiv1.LabelSourceCredentials)
	}
	return authorizationIn(secret)
}

func authorizationIn(secret *corev1.Secret) (string, error) {
	// A Secret that was made from a file or with echo ends in a line break.
	value := func(key string) string { return strings.TrimRight(string(secret.Data[key]), "\r\n") }
	switch user := value(corev1.BasicAuthUsernameKey); {
	case value("token") != "":
		return "Bearer " + value("token"), nil
	case user != "":
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+value(corev1.BasicAuthPasswordKey))), nil
	}
	return "", status.Errorf(codes.FailedPrecondition, "Secret %q has neither the key token, nor username and password", secret.Name)
}

// sourceAt returns the source on the server of a URL whose path is the longest that starts that URL's, or nil.
func sourceAt(sources []*pb.Source, address string) (found *pb.Source) {
	asked, err := url.Parse(address)
	longest := -1
	for _, source := range sources {
		text := source.GetUrl()
		if !strings.Contains(text, "://") {
			text = "http://" + text // as scrape reads it
		}
		own, ownErr := url.Parse(text)
		if err == nil && ownErr == nil && strings.HasSuffix("+"+own.Scheme, "+"+asked.Scheme) && own.Host == asked.Host &&
			strings.HasPrefix(asked.Path, own.Path) && len(own.Path) > longest {
			found, longest = source, len(own.Path)
		}
	}
	return found
}
