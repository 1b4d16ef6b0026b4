package gateway

import (
	"cmp"
	"context"
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const defaultPage, maxPage = 500, 5000

// pageRequest is what the requests for a page have in common.
type pageRequest interface {
	named
	GetPrefix() string
	GetLimit() int32
	GetPageToken() string
}

// scope returns the namespaces that a read is about, sorted: the one that was asked for, or all that the caller may read.
func (g *gateway) scope(ctx context.Context, asked string, withPods bool) ([]string, error) {
	if only := cmp.Or(asked, g.service.WatchNamespace); only != "" {
		return []string{only}, g.access.allow(ctx, toRead(only))
	}
	sources, err := g.matcher.CountSources(ctx, &pb.CountSourcesRequest{})
	if err != nil {
		return nil, unavailable("matcher", err)
	}
	present := sets.New(sources.GetNamespaces()...)
	if withPods {
		pods, err := g.pods.CountPods(ctx, &pb.CountPodsRequest{})
		if err != nil {
			return nil, unavailable("pod manager", err)
		}
		present.Insert(pods.GetNamespaces()...)
	}
	shown, err := g.access.readable(ctx, "", present, toRead)
	return sets.List(shown), err
}

// pageOf checks a request. A token only says where to go on, so it gives no rights, and is good on any replica at any time.
func (g *gateway) pageOf(ctx context.Context, request pageRequest) (page *pb.Page, err error) {
	page = &pb.Page{Name: request.GetName(), Prefix: request.GetPrefix(), Limit: min(cmp.Or(request.GetLimit(), defaultPage), maxPage)}
	if page.GetLimit() < 0 {
		return nil, status.Error(codes.InvalidArgument, "limit: it must not be negative")
	}
	if token := request.GetPageToken(); token != "" {
		last, err := base64.RawURLEncoding.DecodeString(token)
		namespace, name, found := strings.Cut(string(last), "/")
		if err != nil || !found || !utf8.Valid(last) {
			return nil, status.Error(codes.InvalidArgument, "pageToken: it has to be the nextPageToken of a reply")
		}
		page.After = &pb.Ref{Namespace: namespace, Name: name}
	}
	page.Namespaces, err = g.scope(ctx, request.GetNamespace(), true)
	return page, err
}

func nextToken[T named](items []T, more bool) string {
	if !more {
		return ""
	}
	last := items[len(items)-1]
	return base64.RawURLEncoding.EncodeToString([]byte(last.GetNamespace() + "/" + last.GetName()))
}

func (g *gateway) GetSources(ctx context.Context, request *pb.GetSourcesRequest) (*pb.GetSourcesResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	page, err := g.pageOf(ctx, request)
	if err != nil {
		return nil, err
	}
	paged, err := g.matcher.PageSources(ctx, &pb.PageSourcesRequest{Page: page, Selector: request.GetSelector(), Step: request.GetStep()}, service.LargeReply)
	if err != nil {
		return nil, relay("matcher", err)
	}
	sources, err := g.describeSources(ctx, paged.GetFound())
	if err != nil {
		return nil, err
	}
	return &pb.GetSourcesResponse{Sources: sources, NextPageToken: nextToken(sources, paged.GetMore())}, nil
}

func (g *gateway) GetSteps(ctx context.Context, request *pb.GetStepsRequest) (*pb.GetStepsResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	page, err := g.pageOf(ctx, request)
	if err != nil {
		return nil, err
	}
	paged, err := g.matcher.PageSteps(ctx, &pb.PageStepsRequest{Page: page, Names: request.GetNames()}, service.LargeReply)
	if err != nil {
		return nil, unavailable("matcher", err)
	}
	response := &pb.GetStepsResponse{NextPageToken: nextToken(paged.GetSteps(), paged.GetMore())}
	for _, step := range paged.GetSteps() {
		response.Steps = append(response.Steps, describeStep(step))
	}
	if !request.GetNames() {
		return response, nil
	}
	pods, err := g.pods.FindPods(ctx, &pb.FindPodsRequest{Steps: refsOf(paged.GetSteps())}, service.LargeReply)
	if err != nil {
		return nil, unavailable("pod manager", err)
	}
	for i, step := range response.GetSteps() {
		step.Sources, step.Pods = paged.GetSources()[i].GetNames(), pods.GetNames()[i].GetNames()
	}
	return response, nil
}

func (g *gateway) GetPods(ctx context.Context, request *pb.GetPodsRequest) (*pb.GetPodsResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	page, err := g.pageOf(ctx, request)
	if err != nil {
		return nil, err
	}
	paged, err := g.pods.PagePods(ctx, &pb.PagePodsRequest{Page: page, Step: request.GetStep(), Due: request.GetDue()}, service.LargeReply)
	if err != nil {
		return nil, unavailable("pod manager", err)
	}
	if err := g.describePods(ctx, paged.GetPods(), &pb.FindSourcesRequest{Names: request.GetNames()}); err != nil {
		return nil, err
	}
	return &pb.GetPodsResponse{Pods: paged.GetPods(), NextPageToken: nextToken(paged.GetPods(), paged.GetMore())}, nil
}
