package mysqld

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld/accounts"
)

// Configure takes on accounts and a replication channel. What is wrong with some of them is a FAILED_PRECONDITION
// that names each, after the rest have been applied. How the channel then fares is for Describe to say.
func (s *Server) Configure(ctx context.Context, request *pb.ConfigureRequest) (*pb.ConfigureResponse, error) {
	s.configuring.Lock()
	defer s.configuring.Unlock()
	if !s.observation().up {
		return nil, status.Error(codes.Unavailable, "mysqld is not up")
	}
	// What fails halfway is no longer the old version, to which the spec may return.
	err := s.record.update(func(r *record) { r.Configured = "" })
	if err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	refused, err := accounts.Apply(ctx, s.db, request.GetAccounts(), s.record.get().Accounts, func(ledger accounts.Ledger) error {
		return s.record.update(func(r *record) { r.Accounts = ledger })
	})
	if err != nil {
		return nil, status.Errorf(codes.Unavailable, "apply the accounts: %v", err)
	}
	problems := errors.Join(append(refused, s.channel.Set(ctx, request.GetReplication()))...)
	err = s.record.update(func(r *record) {
		r.Admitted = true
		if problems == nil {
			r.Configured = request.GetVersion()
		}
	})
	if err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	if problems != nil {
		return nil, status.Error(codes.FailedPrecondition, problems.Error())
	}
	return &pb.ConfigureResponse{}, nil
}
