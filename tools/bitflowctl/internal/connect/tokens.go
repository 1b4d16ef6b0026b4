package connect

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	authentication "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
)

// tokenLife is the shortest that Kubernetes grants. A token is used for its first minute only, so
// that a stream which it opens has most of that before it.
const tokenLife, tokenUse = 10 * time.Minute, time.Minute

// tokens gives the token to show to the gateway.
type tokens struct {
	session *Session
	gateway *corev1.Service
	// account ends the name of the installation's ServiceAccount whose token is asked for.
	account string
	// given is that of --token.
	given string

	mu     sync.Mutex
	token  string
	issued time.Time
}

func (t *tokens) get(ctx context.Context) (_ string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.given != "" {
		return t.given, nil
	}
	if time.Since(t.issued) > tokenUse {
		if t.token, err = t.obtain(ctx); err != nil {
			return "", err
		}
		t.issued = time.Now()
	}
	return t.token, nil
}

// obtain prefers the account's token to the user's own. Whoever may create a Service can make one look
// like a gateway, and must not be handed an administrator's token for it.
func (t *tokens) obtain(ctx context.Context) (string, error) {
	account := strings.TrimSuffix(t.gateway.Name, gatewaySuffix) + "-" + t.account
	request := &authentication.TokenRequest{Spec: authentication.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLife.Seconds()))}}
	issued, err := t.session.Kubernetes.CoreV1().ServiceAccounts(t.gateway.Namespace).CreateToken(ctx, account, request, metav1.CreateOptions{})
	if err == nil {
		return issued.Status.Token, nil
	} else if !apierrors.IsForbidden(err) {
		return "", fmt.Errorf("get a token for the gateway: %w", err)
	}
	// The gateway would take the token for its owner, and not for whom they stand in.
	if t.session.Config.Impersonate.UserName == "" {
		if own, err := ownToken(ctx, t.session.Config); own != "" || err != nil {
			return own, err
		}
	}
	return "", exit.Denied.Errorf("the gateway needs a token, and you have none: ask for the Role %s-token in namespace %s", account, t.gateway.Namespace)
}

// ownToken returns what client-go would send, wherever the kubeconfig has it from.
func ownToken(ctx context.Context, config *rest.Config) (string, error) {
	seen := &eavesdropper{}
	wrapped, err := rest.HTTPWrappersForConfig(config, seen)
	if err != nil {
		return "", err
	}
	response, err := wrapped.RoundTrip((&http.Request{Header: http.Header{}}).WithContext(ctx))
	if err != nil {
		return "", err
	}
	return seen.token, response.Body.Close()
}

// eavesdropper takes a request's token, and sends nothing.
type eavesdropper struct{ token string }

func (e *eavesdropper) RoundTrip(request *http.Request) (*http.Response, error) {
	if token, ok := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer "); ok {
		e.token = token
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func (t *tokens) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	token, err := t.get(ctx)
	return map[string]string{"authorization": "Bearer " + token}, err
}

func (*tokens) RequireTransportSecurity() bool { return true }

type withTokens struct {
	*tokens
	next http.RoundTripper
}

func (w withTokens) RoundTrip(request *http.Request) (*http.Response, error) {
	token, err := w.get(request.Context())
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	return w.next.RoundTrip(request)
}
