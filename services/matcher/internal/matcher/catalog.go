package matcher

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	// filingPause is how long edits may pile up while nobody reads the catalog.
	filingPause = 2 * time.Second
	// filingBatch keeps a large change from holding the lock that assignments wait for.
	filingBatch = 1000
)

func (m *matcher) keepCatalog(ctx context.Context) error {
	for ctx.Err() == nil {
		_ = m.readCatalog(func() {}) // it fails only until the service is ready
		service.Pause(ctx, filingPause)
	}
	return nil
}

// readCatalog is read, with the catalog up to date.
func (m *matcher) readCatalog(look func()) (err error) {
	for done := false; !done && err == nil; {
		err = m.read(func() {
			if done = m.catalog.CatchUp(filingBatch); done {
				look()
			}
		})
	}
	return err
}

// withoutRivals leaves out the namespaces that another installation serves.
func (m *matcher) withoutRivals(namespaces []string) []string {
	return slices.DeleteFunc(namespaces, func(namespace string) bool { return m.tenancy.rival(namespace) != "" })
}

func (m *matcher) ourPage(page *pb.Page) {
	if page != nil {
		page.Namespaces = m.withoutRivals(page.GetNamespaces())
	}
}

func (m *matcher) PageSources(_ context.Context, request *pb.PageSourcesRequest) (response *pb.PageSourcesResponse, err error) {
	m.ourPage(request.GetPage())
	var invalid error
	err = m.readCatalog(func() { response, invalid = m.catalog.PageSources(request) })
	if invalid != nil {
		return nil, status.Errorf(codes.InvalidArgument, "selector: %.500v", invalid)
	}
	return response, err
}

func (m *matcher) PageSteps(_ context.Context, request *pb.PageStepsRequest) (response *pb.PageStepsResponse, err error) {
	m.ourPage(request.GetPage())
	err = m.readCatalog(func() { response = m.catalog.PageSteps(request) })
	return response, err
}

func (m *matcher) FindSources(_ context.Context, request *pb.FindSourcesRequest) (response *pb.FindSourcesResponse, err error) {
	err = m.readCatalog(func() { response = m.catalog.FindSources(request) })
	return response, err
}

func (m *matcher) SearchSources(ctx context.Context, request *pb.SearchSourcesRequest) (response *pb.SearchSourcesResponse, err error) {
	if len(request.GetSearch().GetNeedles()) == 0 {
		return nil, status.Error(codes.InvalidArgument, "search.needles: at least one is required")
	}
	request.Search.Namespaces = m.withoutRivals(request.GetSearch().GetNamespaces())
	err = m.readCatalog(func() {
		if ctx.Err() == nil { // Each key that is typed in the dashboard replaces a request.
			response = m.catalog.SearchSources(request)
		}
	})
	return response, cmp.Or(err, ctx.Err())
}

func (m *matcher) CountSources(_ context.Context, request *pb.CountSourcesRequest) (response *pb.CountSourcesResponse, err error) {
	if len(request.GetNamespaces()) > 0 {
		if request.Namespaces = m.withoutRivals(request.GetNamespaces()); len(request.GetNamespaces()) == 0 {
			return &pb.CountSourcesResponse{}, nil
		}
	}
	if err := m.readCatalog(func() { response = m.catalog.CountSources(request) }); err != nil {
		return nil, err
	}
	response.Namespaces = m.withoutRivals(response.GetNamespaces())
	return response, nil
}

func (m *matcher) CountFlows(_ context.Context, request *pb.CountFlowsRequest) (response *pb.CountFlowsResponse, err error) {
	request.Namespaces = m.withoutRivals(request.GetNamespaces())
	err = m.readCatalog(func() { response = m.catalog.CountFlows(request) })
	return response, err
}
