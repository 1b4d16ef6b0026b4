package gateway

import (
	"context"

	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// What one replica serves. The calls that pods and collectors depend on are counted apart, so that
// a script which asks for /status in a loop cannot starve them.
const (
	maxRequestBytes = 64 << 10

	podCallsPerSecond   = 20000
	otherCallsPerSecond = 50
	// burstSeconds is how many seconds' worth may come at once.
	burstSeconds = 4
)

type limits struct{ pods, others *rate.Limiter }

func newLimits() limits {
	return limits{pods: perSecond(podCallsPerSecond), others: perSecond(otherCallsPerSecond)}
}

func perSecond(calls int) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(calls), calls*burstSeconds)
}

func (l limits) admit(_ context.Context, method string) error {
	limiter := l.others
	switch method {
	case pb.GatewayService_GetHealth_FullMethodName:
		return nil
	case pb.GatewayService_GetDataSources_FullMethodName, pb.GatewayService_GetIP_FullMethodName, pb.GatewayService_GetPodSources_FullMethodName:
		limiter = l.pods
	case pb.GatewayService_SetConnectivity_FullMethodName, pb.GatewayService_SyncRegion_FullMethodName, pb.GatewayService_GetLabeledSources_FullMethodName:
		return nil // podTokens.require counts these, once it knows that a pod is calling
	}
	if !isPublic(method) {
		return nil
	}
	return take(limiter)
}

func take(limiter *rate.Limiter) error {
	if !limiter.Allow() {
		return status.Errorf(codes.ResourceExhausted, "this gateway serves at most %v such requests a second", limiter.Limit())
	}
	return nil
}
