package agents

import (
	"context"
	"crypto/rand"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/service"
)

// ReasonBadSecret is that of a Secret that is missing, or cannot be used.
const ReasonBadSecret = "BadSecret"

// Secrets reads those of a cluster when they are needed. It watches only their names and versions,
// so that the manager does not hold every Secret of the namespaces that it serves.
type Secrets struct {
	*service.Cache[*metav1.PartialObjectMetadata]
	service *service.Service
}

// WatchSecrets starts that watch.
func WatchSecrets(s *service.Service) Secrets {
	kind := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
	return Secrets{service.NewCache[*metav1.PartialObjectMetadata](s, kind, cache.Options{
		DefaultTransform: service.Reduce(func(whole *metav1.PartialObjectMetadata) *metav1.PartialObjectMetadata {
			return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: whole.Namespace, Name: whole.Name, UID: whole.UID, ResourceVersion: whole.ResourceVersion}}
		}),
	}), s}
}

// Read returns a Secret. That it is missing is a fault.
func (s Secrets) Read(ctx context.Context, key types.NamespacedName) (*corev1.Secret, error) {
	return s.ReadOrCreate(ctx, key, nil, nil)
}

// ReadOrCreate makes a missing Secret, with no owner: the volumes outlive their cluster, and their passwords have to as well.
func (s Secrets) ReadOrCreate(ctx context.Context, key types.NamespacedName, labels map[string]string, generate func() (map[string][]byte, error)) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	err := s.service.Client.Get(ctx, key, secret)
	if !apierrors.IsNotFound(err) {
		return secret, err
	} else if generate == nil {
		return nil, conditions.Faultf(ReasonBadSecret, "there is no Secret %s", key.Name).Err()
	}
	secret.ObjectMeta = metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: labels}
	secret.Data, err = generate()
	if err == nil {
		err = s.service.Client.Create(ctx, secret)
	}
	if service.IsRefusal(err) {
		return nil, conditions.Fault{Reason: conditions.ReasonRefused, Message: err.Error()}.Err()
	} else if err != nil {
		return nil, fmt.Errorf("create Secret %q: %w", key.Name, err)
	}
	return secret, nil
}

// NewLogin returns the data of a Secret with a new password.
func NewLogin(username string) map[string][]byte {
	return map[string][]byte{agent.KeyUsername: []byte(username), agent.KeyPassword: []byte(rand.Text())}
}

// Value returns a name or a password from a Secret. Its errors quote no value.
func Value(secret *corev1.Secret, key string) (string, error) {
	value := string(secret.Data[key])
	if value == "" {
		return "", fmt.Errorf("the Secret %s needs the key %s", secret.Name, key)
	} else if last := value[len(value)-1]; last == '\n' || last == '\r' {
		return "", fmt.Errorf("the %s in Secret %s ends with a line break, as echo without -n adds", key, secret.Name)
	}
	return value, nil
}

// VersionOf changes with a Secret's content. Unlike a hash of that, it gives no password away.
func VersionOf(secret metav1.Object) string {
	return string(secret.GetUID()) + secret.GetResourceVersion()
}

// Generated returns what makes a login for ReadOrCreate.
func Generated(username string) func() (map[string][]byte, error) {
	return func() (map[string][]byte, error) { return NewLogin(username), nil }
}

// BadSecret makes a fault of what is wrong with a Secret's content, if anything.
func BadSecret(err error) error {
	if err == nil {
		return nil
	}
	return conditions.Fault{Reason: ReasonBadSecret, Message: err.Error()}.Err()
}
