package mysqld

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld/sqltext"
)

// fixedPartitions is the error for a table that was created with PARTITIONS.
const fixedPartitions = 1511

// Reorganize begins to spread the tables that span fewer data nodes than asked, unless that is under way.
func (s *Server) Reorganize(ctx context.Context, request *pb.ReorganizeRequest) (*pb.ReorganizeResponse, error) {
	dataNodes := request.GetDataNodes()
	if dataNodes < 1 {
		return nil, status.Error(codes.InvalidArgument, "data_nodes must be at least 1")
	}
	if err := s.connected(); err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.reorganization.GetRunning() {
		return &pb.ReorganizeResponse{}, nil
	}
	// The last run has reported its end, but may not have returned yet.
	s.reorganizer.wait()
	s.reorganization = &pb.Reorganization{DataNodes: dataNodes, Running: true}
	s.reorganizer.start(ctx, func(ctx context.Context) error {
		failedAt, err := s.reorganizeAll(ctx, dataNodes)
		end := &pb.Reorganization{DataNodes: dataNodes, Table: failedAt}
		if err != nil {
			end.Error = err.Error()
		}
		s.report(end)
		return err
	})
	return &pb.ReorganizeResponse{}, nil
}

func (s *Server) report(progress *pb.Reorganization) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.reorganization = progress
}

// reorganizeAll returns the first failure, but goes on, so that one table does not keep the others from the new nodes.
func (s *Server) reorganizeAll(ctx context.Context, dataNodes int32) (failedAt string, failure error) {
	spreads, err := s.spreads(ctx)
	if err != nil {
		return "", err
	}
	for _, next := range spreads {
		narrow := next.dataNodes < int(dataNodes)
		if !narrow && !slices.Contains(s.record.get().Unoptimized, next.table) {
			continue
		}
		s.report(&pb.Reorganization{DataNodes: dataNodes, Running: true, Table: next.String()})
		err := s.reorganizeTable(ctx, next.table, narrow)
		if err == nil {
			slog.Info("reorganized a table", "table", next.String())
		} else if failure == nil {
			failedAt, failure = next.String(), err
		}
	}
	return failedAt, failure
}

func (s *Server) reorganizeTable(ctx context.Context, t table, narrow bool) error {
	if narrow {
		err := s.record.update(func(r *record) { r.Unoptimized = append(without(r.Unoptimized, t), t) })
		if err != nil {
			return err
		}
		_, err = s.db.ExecContext(ctx, "ALTER TABLE "+t.quoted()+" ALGORITHM=INPLACE, REORGANIZE PARTITION")
		if sqltext.Refusal(err) == fixedPartitions {
			slog.Warn("A table names its number of partitions, and so stays where it is", "table", t.String())
		} else if err != nil {
			return fmt.Errorf("reorganize: %w", err)
		}
	}
	err := s.optimize(ctx, t)
	if err != nil {
		return fmt.Errorf("optimize: %w", err)
	}
	return s.record.update(func(r *record) { r.Unoptimized = without(r.Unoptimized, t) })
}

// optimize frees the room of the rows that have moved. The statement succeeds even if that fails.
func (s *Server) optimize(ctx context.Context, t table) error {
	rows, err := sqltext.Rows(ctx, s.db, "OPTIMIZE TABLE "+t.quoted())
	if err != nil {
		return err
	}
	for _, row := range rows {
		if strings.EqualFold(row["Msg_type"], "error") || row["Msg_text"] == "Operation failed" {
			return errors.New(row["Msg_text"])
		}
	}
	return nil
}

func without(tables []table, t table) []table {
	return slices.DeleteFunc(slices.Clone(tables), func(other table) bool { return other == t })
}
