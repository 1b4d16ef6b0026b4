// Package exit gives each kind of failure of bitflowctl its exit code.
package exit

import (
	"errors"
	"fmt"
	"net"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Code is an exit code. Scripts depend on the numbers.
type Code int

// The codes.
const (
	Problem     Code = 1
	Usage       Code = 2
	NotFound    Code = 3
	Unreachable Code = 4
	Denied      Code = 5
)

// ErrReported means that a command has found a problem, and has already shown it.
var ErrReported = errors.New("a problem was found")

type coded struct {
	error
	code Code
}

func (c coded) Unwrap() error { return c.error }

// Errorf returns an error that ends the program with this code.
func (c Code) Errorf(format string, args ...any) error { return coded{fmt.Errorf(format, args...), c} }

// Of returns the code and the message for an error.
func Of(err error) (Code, string) {
	if given, ok := errors.AsType[coded](err); ok {
		return given.code, err.Error()
	}
	if remote, ok := status.FromError(err); ok {
		switch remote.Code() {
		case codes.InvalidArgument:
			return Usage, remote.Message()
		case codes.NotFound:
			return NotFound, remote.Message()
		case codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted:
			return Unreachable, remote.Message()
		case codes.Unauthenticated, codes.PermissionDenied:
			return Denied, remote.Message()
		default:
			return Problem, remote.Message()
		}
	}
	switch _, network := errors.AsType[*net.OpError](err); {
	case apierrors.IsNotFound(err):
		return NotFound, err.Error()
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return Denied, err.Error()
	case network:
		return Unreachable, err.Error()
	default:
		return Problem, err.Error()
	}
}
