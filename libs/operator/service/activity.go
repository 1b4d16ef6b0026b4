package service

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// OnRecheck adds to what POST /triggerUpdate makes this service do.
func (s *Service) OnRecheck(recheck func()) {
	s.activity.rechecks = append(s.activity.rechecks, recheck)
}

// Checked records one reconcile. It may be called at any time.
func (s *Service) Checked(began time.Time, err error) {
	a := s.activity
	a.lastCheck.mark()
	if !s.Statistics {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reconciles++
	a.busy += time.Since(began)
	if err != nil {
		a.errors++
	}
}

// activity serves AdminService.
type activity struct {
	pb.UnimplementedAdminServiceServer
	service                *Service
	rechecks               []func()
	lastCheck, lastRequest moment
	changes                Signal

	mu                 sync.Mutex
	reconciles, errors int64
	busy               time.Duration
}

func (a *activity) Recheck(context.Context, *pb.RecheckRequest) (*pb.RecheckResponse, error) {
	for _, recheck := range a.rechecks {
		recheck()
	}
	return &pb.RecheckResponse{}, nil
}

func (a *activity) GetActivity(context.Context, *pb.GetActivityRequest) (*pb.GetActivityResponse, error) {
	report := &pb.Activity{
		Service:               a.service.name,
		Replica:               a.service.Replica,
		Leader:                a.service.Leading(),
		LastCheck:             a.lastCheck.proto(),
		LastKubernetesRequest: a.lastRequest.proto(),
	}
	if a.service.Statistics {
		a.mu.Lock()
		defer a.mu.Unlock()
		report.Statistics = &pb.Statistics{
			Reconciles:     a.reconciles,
			Errors:         a.errors,
			TotalSeconds:   a.busy.Seconds(),
			AverageSeconds: a.busy.Seconds() / float64(max(a.reconciles, 1)),
		}
	}
	return &pb.GetActivityResponse{Activity: report}, nil
}

// moment is the last time that something happened.
type moment struct{ nanos atomic.Int64 }

func (m *moment) mark() { m.nanos.Store(time.Now().UnixNano()) }

func (m *moment) proto() *timestamppb.Timestamp {
	if nanos := m.nanos.Load(); nanos != 0 {
		return timestamppb.New(time.Unix(0, nanos))
	}
	return nil
}
