package gateway

import (
	"context"
	"errors"
	"testing"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	authentication "k8s.io/api/authentication/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

// simulatedReviews stands in for the API server. tests/access has the real one.
type simulatedReviews struct {
	client.Writer
	verdict authentication.TokenReviewStatus
	err     error
	count   int
}

func (s *simulatedReviews) Create(_ context.Context, review client.Object, _ ...client.CreateOption) error {
	s.count++
	review.(*authentication.TokenReview).Status = s.verdict
	return s.err
}

func TestWhenAPodsTokenIsCheckedAgain(t *testing.T) {
	good := authentication.TokenReviewStatus{Authenticated: true, Audiences: []string{apiv1.AgentAudience}, User: authentication.UserInfo{
		Username: "system:serviceaccount:tenant:default",
		Extra:    map[string]authentication.ExtraValue{"authentication.kubernetes.io/pod-name": {"p"}, "authentication.kubernetes.io/pod-uid": {"1"}},
	}}
	server, now := &simulatedReviews{verdict: good}, time.Now()
	tokens := newPodTokens(server)
	tokens.now = func() time.Time { return now }

	for _, step := range []struct {
		when    string
		change  func()
		token   string
		want    codes.Code
		reviews int
	}{
		{"at first", func() {}, "a", codes.OK, 1},
		{"two minutes later", func() { now = now.Add(2 * time.Minute) }, "a", codes.OK, 1},
		{"once it is due", func() { now = now.Add(podRecheck) }, "a", codes.OK, 2},
		{"while the API server is unreachable", func() { now, server.err = now.Add(podRecheck), errors.New("away") }, "a", codes.OK, 3},
		{"for a new token meanwhile", func() {}, "b", codes.Unavailable, 4},
		{"during a flood of other tokens", func() { tokens.newTokens = rate.NewLimiter(0, 0) }, "a", codes.OK, 4},
		{"for a new token in that flood", func() {}, "b", codes.ResourceExhausted, 4},
		{"once its pod is gone", func() { tokens.newTokens, server.err, server.verdict.Authenticated = perSecond(10), nil, false }, "a", codes.Unauthenticated, 5},
		{"in an outage after that", func() { server.err = errors.New("away") }, "a", codes.Unavailable, 6},
		{"if the audience was not looked at", func() { server.err, server.verdict = nil, good; server.verdict.Audiences = nil }, "c", codes.Unauthenticated, 7},
	} {
		step.change()
		pod, err := tokens.require(metadata.NewIncomingContext(t.Context(), metadata.Pairs("authorization", "Bearer "+step.token)), "p")
		if status.Code(err) != step.want || server.count != step.reviews || err == nil && pod != (podIdentity{"tenant", "p", "1"}) {
			t.Fatalf("%s: got %v, %v after %d reviews; want %v after %d", step.when, pod, err, server.count, step.want, step.reviews)
		}
	}
}
