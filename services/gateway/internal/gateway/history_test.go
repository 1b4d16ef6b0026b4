package gateway

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func TestATimeIsAnAgeOrHasItsZone(t *testing.T) {
	now := time.Date(2026, 3, 8, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"12h":                       "2026-03-08T00:00:00Z",
		"7d":                        "2026-03-01T12:00:00Z",
		"1h30m":                     "2026-03-08T10:30:00Z",
		"2020-01-01T08:00:00.25Z":   "2020-01-01T08:00:00.25Z",
		"2020-01-01T08:00:00+02:00": "2020-01-01T06:00:00Z",
		"2020-01-01T08:00:00 02:00": "2020-01-01T06:00:00Z",
	} {
		got, err := parseMoment("since", text, now)
		if err != nil || got.AsTime().Format(time.RFC3339Nano) != want {
			t.Errorf("%q: got %v and %v, want %s", text, got.AsTime(), err, want)
		}
	}
}

func TestABadFilterIsRefusedByItsField(t *testing.T) {
	for want, request := range map[string]*pb.ListIncidentsRequest{
		`since: "yesterday" is neither`:           {Since: "yesterday"},
		`until: "2020-01-01T08:00:00" is neither`: {Until: "2020-01-01T08:00:00"},
		"until (2h) is before since (1h)":         {Since: "1h", Until: "2h"},
		`tag: "db-1" is not written as key=value`: {Tag: []string{"db-1"}},
		`tag: "host" is given with two values`:    {Tag: []string{"host=a", "host=b"}},
	} {
		if _, err := parseFilter(request, time.Now()); status.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestUsersAreSparedTheWordsOfGRPC(t *testing.T) {
	const unreachable = "the matcher did not answer: none of its pods can be reached, or is ready"
	for cause, want := range map[error]string{
		status.Error(codes.Unavailable, `connection error: desc = "transport: Error while dialing: dial tcp 10.0.0.1:9090: connect: connection refused"`): unreachable,
		status.Error(codes.Unavailable, "error reading from server: EOF"):                                                                                 unreachable,
		status.Error(codes.DeadlineExceeded, "received context error while waiting for new LB policy update"):                                             "the matcher did not answer in time",
		status.Error(codes.Unavailable, "the service has not read the cluster yet"):                                                                       "the matcher did not answer: the service has not read the cluster yet",
	} {
		if got := status.Convert(unavailable("matcher", cause)).Message(); got != want {
			t.Errorf("%v: got %q, want %q", cause, got, want)
		}
	}
}
