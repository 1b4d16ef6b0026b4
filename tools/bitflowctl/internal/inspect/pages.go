package inspect

import (
	"context"
	"errors"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/util/sets"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	// pageSize is the gateway's largest, as it also limits the calls in a second.
	pageSize       = 5000
	maxCompletions = 2000
)

// query is what is wanted of a list. Not every kind has every filter.
type query struct {
	name, prefix, selector, step string
	// limit is 0 for all.
	limit uint
	// names asks for the names of all that belongs to each item, and due for the pods that do not exist yet too.
	names, due bool
}

// listing returns the items of one kind, and whether the query's limit has left out any.
type listing[T any] func(*call, context.Context, query) (items []T, more bool, err error)

// paged joins pages up to the limit.
func paged[T any](limit uint, fetch func(size int32, token string) (page []T, next string, err error)) (items []T, more bool, err error) {
	for token := ""; ; {
		size := uint(pageSize)
		if limit > 0 {
			size = min(size, limit-uint(len(items)))
		}
		page, next, err := fetch(int32(size), token)
		if err != nil {
			return nil, false, unlessOutdated(err)
		}
		items, token = append(items, page...), next
		if next == "" || limit > 0 && uint(len(items)) >= limit {
			return items, next != "", nil
		}
	}
}

// unlessOutdated explains the error that a gateway gives for a call which it does not know.
func unlessOutdated(err error) error {
	if status.Code(err) == codes.Unimplemented {
		return errors.New("the installation is older than this bitflowctl: upgrade it, or use the bitflowctl of its release")
	}
	return err
}

func (c *call) sources(ctx context.Context, q query) ([]*pb.SourceStatus, bool, error) {
	return paged(q.limit, func(size int32, token string) ([]*pb.SourceStatus, string, error) {
		page, err := c.GetSources(ctx, &pb.GetSourcesRequest{
			Namespace: c.Namespace, Name: q.name, Prefix: q.prefix, Limit: size, PageToken: token, Selector: q.selector, Step: q.step,
		})
		return page.GetSources(), page.GetNextPageToken(), err
	})
}

func (c *call) steps(ctx context.Context, q query) ([]*pb.StepStatus, bool, error) {
	return paged(q.limit, func(size int32, token string) ([]*pb.StepStatus, string, error) {
		page, err := c.GetSteps(ctx, &pb.GetStepsRequest{Namespace: c.Namespace, Name: q.name, Prefix: q.prefix, Limit: size, PageToken: token, Names: q.names})
		return page.GetSteps(), page.GetNextPageToken(), err
	})
}

// pods puts those that are due first.
func (c *call) pods(ctx context.Context, q query) (pods []*pb.Pod, more bool, err error) {
	list := func(due bool, limit uint) ([]*pb.Pod, bool, error) {
		return paged(limit, func(size int32, token string) ([]*pb.Pod, string, error) {
			page, err := c.GetPods(ctx, &pb.GetPodsRequest{
				Namespace: c.Namespace, Name: q.name, Prefix: q.prefix, Limit: size, PageToken: token, Names: q.names, Step: q.step, Due: due,
			})
			return page.GetPods(), page.GetNextPageToken(), err
		})
	}
	if q.due {
		if pods, more, err = list(true, q.limit); more || err != nil {
			return pods, more, err
		}
	}
	existing, more, err := list(false, q.limit)
	// One that was created between the two calls is in both lists.
	created := sets.New(namesOf(existing)...)
	pods = slices.DeleteFunc(pods, func(pod *pb.Pod) bool { return created.Has(pod.GetName()) })
	pods, cut := first(append(pods, existing...), q.limit)
	return pods, more || cut, err
}

// regions come in one reply, which fails if they are unknown.
func (c *call) regions(ctx context.Context, q query) ([]*pb.Region, bool, error) {
	list, err := c.GetRegions(ctx, &pb.GetRegionsRequest{Namespace: c.Namespace})
	regions, more := first(slices.DeleteFunc(list.GetRegions(), func(region *pb.Region) bool {
		return q.name != "" && region.GetName() != q.name || !strings.HasPrefix(region.GetName(), q.prefix)
	}), q.limit)
	return regions, more, err
}

func first[T any](items []T, limit uint) (_ []T, more bool) {
	if limit > 0 && uint(len(items)) > limit {
		return items[:limit], true
	}
	return items, false
}

var stepNames, sourceNames, regionNames = completing((*call).steps), completing((*call).sources), completing((*call).regions)

func completing[T named](list listing[T]) completer {
	return func(ctx context.Context, c *call, prefix string) ([]string, bool) {
		items, more, _ := list(c, ctx, query{prefix: prefix, limit: maxCompletions}) // a shell can show no error
		return namesOf(items), more
	}
}
