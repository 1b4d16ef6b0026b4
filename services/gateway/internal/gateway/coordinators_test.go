package gateway

import (
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func TestTheAnswerOfSeveralCoordinators(t *testing.T) {
	at := func(sequence int64) answer { return answer{directive: &pb.Directive{Sequence: sequence}} }
	away, refusing := answer{err: status.Error(codes.Unavailable, "")}, answer{err: status.Error(codes.NotFound, "")}
	for name, test := range map[string]struct {
		answers  []answer
		sequence int64
		code     codes.Code
	}{
		"is the latest":                          {[]answer{at(3), at(5), at(4)}, 5, codes.OK},
		"needs only one of them":                 {[]answer{away, at(3), refusing}, 3, codes.OK},
		"is empty for a pod in no region":        {[]answer{{}, away}, 0, codes.OK},
		"is a refusal rather than an absence":    {[]answer{away, refusing, away}, 0, codes.NotFound},
		"is unknown, not empty, if all are away": {[]answer{away, away}, 0, codes.Unavailable},
		"and if there are none":                  {nil, 0, codes.Unavailable},
	} {
		if got, err := latest(test.answers); got == nil || got.GetSequence() != test.sequence || status.Code(err) != test.code {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}
