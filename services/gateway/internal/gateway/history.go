package gateway

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	defaultIncidents, maxIncidents = 200, 1000
	defaultWidth, maxWidth         = 1000, 4000
	// maxHistoryReads bounds memory, as a reply can have 100 series of 8,000 points.
	maxHistoryReads = 4

	historyOff = "this installation keeps no history; the chart's value history.enabled turns it on"
)

func (g *gateway) ListIncidents(ctx context.Context, request *pb.ListIncidentsRequest) (*pb.ListIncidentsResponse, error) {
	if g.history == nil {
		return &pb.ListIncidentsResponse{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	f, err := parseFilter(request, time.Now())
	if err != nil {
		return nil, err
	}
	about, err := g.history.DescribeStore(ctx, &pb.DescribeStoreRequest{})
	if err != nil {
		return nil, unavailable("history", err)
	}
	// The store may hold more than is served now, and the rights that are checked are those in what is served.
	present, scope := sets.New(about.GetNamespaces()...), cmp.Or(request.GetNamespace(), g.service.WatchNamespace)
	if scope != "" {
		present = sets.New(scope)
	}
	shown, err := g.access.readable(ctx, request.GetNamespace(), present, toRead)
	if status.Code(err) == codes.PermissionDenied && scope == "" {
		shown, err = nil, nil // Their own namespaces have had no incident yet.
	}
	if err != nil {
		return nil, err
	}
	found, err := g.history.FindIncidents(ctx, &pb.FindIncidentsRequest{
		Namespaces: sets.List(shown), Since: f.since, Until: f.until, Tags: f.tags, Source: request.GetSource(),
		Limit: bounded(request.GetLimit(), defaultIncidents, maxIncidents), PageToken: request.GetPageToken(),
	})
	if err != nil {
		return nil, relay("history", err)
	}
	return &pb.ListIncidentsResponse{Enabled: true, Incidents: found.GetIncidents(), NextPageToken: found.GetNextPageToken(), Warning: about.GetWarning()}, nil
}

func (g *gateway) GetIncident(ctx context.Context, request *pb.GetIncidentRequest) (*pb.GetIncidentResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	namespace, err := g.enter(ctx, request.GetNamespace(), toRead)
	if err != nil {
		return nil, err
	}
	if g.history == nil {
		return nil, status.Error(codes.NotFound, historyOff)
	}
	found, err := g.history.ReadIncident(ctx, &pb.ReadIncidentRequest{Namespace: namespace, Id: request.GetId()}, service.LargeReply)
	if err != nil {
		return nil, relay("history", err)
	}
	return &pb.GetIncidentResponse{Incident: found.GetIncident()}, nil
}

func (g *gateway) GetSourceHistory(ctx context.Context, request *pb.GetSourceHistoryRequest) (*pb.GetSourceHistoryResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	namespace, err := g.enter(ctx, request.GetNamespace(), toRead)
	if err != nil || g.history == nil {
		return &pb.GetSourceHistoryResponse{}, err
	}
	f, err := parseFilter(request, time.Now())
	if err != nil {
		return nil, err
	}
	if err := g.historyReads.Acquire(ctx, 1); err != nil {
		return nil, errBusy
	}
	defer g.historyReads.Release(1)
	found, err := g.history.ReadSamples(ctx, &pb.ReadSamplesRequest{
		Namespace: namespace, Source: request.GetSource(), Since: f.since, Until: f.until, Tags: f.tags,
		Metrics: request.GetMetric(), Width: bounded(request.GetWidth(), defaultWidth, maxWidth),
	}, service.LargeReply)
	if err != nil {
		return nil, relay("history", err)
	}
	return &pb.GetSourceHistoryResponse{Enabled: true, History: found.GetHistory()}, nil
}

func bounded(asked, otherwise, most int32) int32 {
	if asked <= 0 {
		return otherwise
	}
	return min(asked, most)
}

// filter is what both kinds of request choose by.
type filter struct {
	since, until *timestamppb.Timestamp
	tags         map[string]string
}

type filtered interface {
	GetSince() string
	GetUntil() string
	GetTag() []string
}

func parseFilter(request filtered, now time.Time) (f filter, err error) {
	f.since, err = parseMoment("since", request.GetSince(), now)
	if err != nil {
		return f, err
	}
	f.until, err = parseMoment("until", request.GetUntil(), now)
	if err != nil {
		return f, err
	}
	if f.since != nil && f.until != nil && f.until.AsTime().Before(f.since.AsTime()) {
		return f, status.Errorf(codes.InvalidArgument, "until (%s) is before since (%s)", request.GetUntil(), request.GetSince())
	}
	f.tags = map[string]string{}
	for _, tag := range request.GetTag() {
		key, value, ok := strings.Cut(tag, "=")
		if !ok || key == "" {
			return f, status.Errorf(codes.InvalidArgument, "tag: %.80q is not written as key=value", tag)
		}
		if other, given := f.tags[key]; given && other != value {
			return f, status.Errorf(codes.InvalidArgument, "tag: %.80q is given with two values, and nothing has both", key)
		}
		f.tags[key] = value
	}
	return f, nil
}

// parseMoment gives nil for no text.
func parseMoment(field, text string, now time.Time) (*timestamppb.Timestamp, error) {
	if text == "" {
		return nil, nil
	}
	if age, err := model.ParseDuration(text); err == nil {
		return timestamppb.New(now.Add(-time.Duration(age))), nil
	}
	// In a URL that is typed by hand, the plus of a zone arrives as a space.
	if moment, err := time.Parse(time.RFC3339Nano, strings.ReplaceAll(text, " ", "+")); err == nil {
		return timestamppb.New(moment), nil
	}
	return nil, status.Errorf(codes.InvalidArgument, "%s: %.80q is neither an age, such as 12h or 7d, nor a time with its zone, such as 2026-03-01T08:00:00Z", field, text)
}
