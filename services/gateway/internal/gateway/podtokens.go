package gateway

import (
	"context"
	"crypto/sha256"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	authentication "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

const (
	// A pod's token is checked again after half of podRecheck to all of it, so that the checks
	// of pods that started together drift apart.
	podRecheck = 5 * time.Minute
	// podGrace is how long a token that was good stays so while it cannot be checked. Neither an API
	// server that is away nor a flood of made-up tokens should cut the regions off from their members.
	podGrace = 30 * time.Minute
	// rememberedPods leaves room for both the old token and the renewed one of 25,000 pods.
	rememberedPods = 50000
	// newPodTokensPerSecond lets a new replica learn of 10,000 pods in 16 s.
	newPodTokensPerSecond = 500
	reportsPerSecond      = 10000
)

// As in access.go, the first word is the scheme.
var (
	errNoPodToken  = status.Error(codes.Unauthenticated, "Bearer token required: send that in the pod's $"+apiv1.EnvTokenFile)
	errBadPodToken = status.Error(codes.Unauthenticated, "Bearer token not accepted: it has to be a present pod's, for the audience "+apiv1.AgentAudience)
)

// podIdentity is the pod that Kubernetes has bound a token to.
type podIdentity struct{ namespace, name, uid string }

type knownPod struct {
	podIdentity
	recheck time.Time
}

// podTokens has Kubernetes say which pod is calling. Unlike access, it is never turned off.
type podTokens struct {
	reviews            client.Writer
	known              *cache.LRUExpireCache // by the digest of their token
	reviewing          singleflight.Group
	newTokens, reports *rate.Limiter
	now                func() time.Time
}

func newPodTokens(reviews client.Writer) *podTokens {
	return &podTokens{
		reviews: reviews, known: cache.NewLRUExpireCache(rememberedPods), now: time.Now,
		newTokens: perSecond(newPodTokensPerSecond), reports: perSecond(reportsPerSecond),
	}
}

// require returns the caller, if that is the pod of this name.
func (p *podTokens) require(ctx context.Context, name string) (podIdentity, error) {
	pod, err := p.identify(ctx)
	if err != nil {
		return podIdentity{}, err
	}
	if pod.name != name {
		return podIdentity{}, status.Errorf(codes.PermissionDenied, "pod %q may report only for itself, not for %.80q", pod.name, name)
	}
	return pod, take(p.reports)
}

func (p *podTokens) identify(ctx context.Context) (podIdentity, error) {
	token, ok := bearerToken(credentialsOf(ctx))
	if !ok {
		return podIdentity{}, errNoPodToken
	}
	digest := sha256.Sum256([]byte(token))
	entry, _ := p.known.Get(digest)
	known, wasGood := entry.(knownPod)
	if wasGood && p.now().Before(known.recheck) {
		return known.podIdentity, nil
	}
	// A review outlasts its caller, and those who ask meanwhile share it. Were it given up, an API server that
	// is slow would get each token again and again, and stay slow.
	reviewed := p.reviewing.DoChan(token, func() (any, error) {
		pod, err := p.review(context.WithoutCancel(ctx), token)
		if err == nil {
			p.known.Add(digest, knownPod{pod, p.now().Add(podRecheck - rand.N(podRecheck/2))}, podGrace)
		} else if status.Code(err) == codes.Unauthenticated {
			p.known.Remove(digest)
		}
		return pod, err
	})
	// The wait is short, so that an agent is still there when the last verdict has to stand in.
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	var err error
	select {
	case result := <-reviewed:
		if result.Err == nil {
			return result.Val.(podIdentity), nil
		}
		err = result.Err
	case <-ctx.Done():
		err = unavailable("API server", ctx.Err())
	}
	if wasGood && status.Code(err) != codes.Unauthenticated {
		return known.podIdentity, nil
	}
	return podIdentity{}, err
}

func (p *podTokens) review(ctx context.Context, token string) (podIdentity, error) {
	if !p.newTokens.Allow() {
		return podIdentity{}, status.Errorf(codes.ResourceExhausted, "this gateway checks at most %d new tokens of pods a second", newPodTokensPerSecond)
	}
	review := &authentication.TokenReview{Spec: authentication.TokenReviewSpec{Token: token, Audiences: []string{apiv1.AgentAudience}}}
	err := p.reviews.Create(ctx, review)
	if err != nil {
		return podIdentity{}, unavailable("API server", err)
	}
	return podIn(review.Status)
}

func podIn(verdict authentication.TokenReviewStatus) (podIdentity, error) {
	account, isAccount := strings.CutPrefix(verdict.User.Username, "system:serviceaccount:")
	namespace, _, _ := strings.Cut(account, ":")
	name, uid := verdict.User.Extra["authentication.kubernetes.io/pod-name"], verdict.User.Extra["authentication.kubernetes.io/pod-uid"]
	// An authenticator that knows nothing of audiences accepts a token for any, and names none.
	if !verdict.Authenticated || !slices.Contains(verdict.Audiences, apiv1.AgentAudience) || !isAccount || len(name) != 1 || len(uid) != 1 {
		return podIdentity{}, errBadPodToken
	}
	return podIdentity{namespace, name[0], uid[0]}, nil
}
