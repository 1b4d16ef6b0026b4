package capacity

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const exchangeTimeout = 15 * time.Second

var errNoAnswer = errors.New("the scheduler did not answer in " + exchangeTimeout.String())

// session is one stream of Place.
type session struct {
	stream  pb.SchedulerService_PlaceClient
	cancel  context.CancelCauseFunc
	replies chan *pb.PlaceResponse
	// ended is closed once err is set.
	ended chan struct{}
	err   error
}

func openSession(ctx context.Context, scheduler pb.SchedulerServiceClient, noticed func(*pb.Notice)) (*session, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	stream, err := scheduler.Place(ctx, grpc.WaitForReady(true))
	if err != nil {
		cancel(err)
		return nil, err
	}
	s := &session{stream: stream, cancel: cancel, replies: make(chan *pb.PlaceResponse, 1), ended: make(chan struct{})}
	go func() {
		defer close(s.ended)
		s.err = s.receive(noticed)
		if ctx.Err() != nil {
			s.err = context.Cause(ctx)
		}
	}()
	return s, nil
}

func (s *session) receive(noticed func(*pb.Notice)) error {
	for reply := (*pb.PlaceResponse)(nil); ; {
		chunk, err := s.stream.Recv()
		if err != nil {
			return err
		}
		if chunk.GetNotice() != nil {
			noticed(chunk.GetNotice())
			continue
		}
		if reply == nil {
			reply = chunk // Most replies are one chunk, which a merge would copy.
		} else {
			proto.Merge(reply, chunk)
		}
		if reply.GetComplete() {
			s.replies <- reply
			reply = nil
		}
	}
}

func (s *session) exchange(request *pb.PlaceRequest) (*pb.PlaceResponse, error) {
	defer time.AfterFunc(exchangeTimeout, func() { s.cancel(errNoAnswer) }).Stop()
	request.Complete = true
	_ = service.SendSplit(request, s.stream.Send) // a failure ends the stream, whose status has the reason
	select {
	case reply := <-s.replies:
		return reply, nil
	case <-s.ended:
		return nil, s.err
	}
}

func (s *session) close() {
	s.cancel(nil)
	<-s.ended
}
