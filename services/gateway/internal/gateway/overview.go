package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// overview is all that a caller may see.
type overview struct {
	*pb.GetStatusResponse
	// readers has, for each step of a source, the pod that reads it or is due to.
	readers map[key][]string
}

// maxOverviews bounds the memory of a process that also serves the list URLs: each is a copy of everything.
const maxOverviews = 2

func (g *gateway) overview(ctx context.Context, namespace string, withPods bool) (*overview, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	if scope := cmp.Or(namespace, g.service.WatchNamespace); scope != "" {
		if err := g.access.allow(ctx, toRead(scope)); err != nil {
			return nil, err
		}
	}
	if err := g.overviews.Acquire(ctx, 1); err != nil {
		return nil, status.Error(codes.ResourceExhausted, "this gateway is busy with other such requests")
	}
	defer g.overviews.Release(1)

	var pods []*pb.Pod
	if withPods {
		list, err := service.Collect(g.pods.ListPods(ctx, &pb.ListPodsRequest{}))
		if err != nil {
			return nil, unavailable("pod manager", err)
		}
		pods = list.GetPods()
	}
	matches, err := service.Collect(g.matcher.ListMatches(ctx, &pb.ListMatchesRequest{}))
	if err != nil {
		return nil, unavailable("matcher", err)
	}
	present := namespacesOf(matches.GetSteps()).Union(namespacesOf(pods))
	for _, match := range matches.GetMatches() {
		present.Insert(match.GetSource().GetNamespace())
	}
	if namespace != "" {
		present = sets.New(namespace)
	}
	shown, err := g.access.readable(ctx, namespace, present, toRead)
	if err != nil {
		return nil, err
	}
	return join(matches, pods, shown), nil
}

// named is anything that is listed.
type named interface {
	GetNamespace() string
	GetName() string
}

type key struct{ namespace, name string }

func keyOf(item named) key { return key{item.GetNamespace(), item.GetName()} }

func namespacesOf[T named](items []T) sets.Set[string] {
	namespaces := sets.New[string]()
	for _, item := range items {
		namespaces.Insert(item.GetNamespace())
	}
	return namespaces
}

// within returns the items of those namespaces, sorted.
func within[T named](items []T, namespaces sets.Set[string]) []T {
	items = slices.DeleteFunc(items, func(item T) bool { return !namespaces.Has(item.GetNamespace()) })
	slices.SortFunc(items, func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return items
}

// join cross-references sources, steps and pods.
func join(matches *pb.ListMatchesResponse, pods []*pb.Pod, namespaces sets.Set[string]) *overview {
	all := &overview{&pb.GetStatusResponse{Pods: within(pods, namespaces)}, map[key][]string{}}
	steps, byName := map[key]*pb.StepStatus{}, map[key]*pb.Pod{}
	for _, step := range within(matches.GetSteps(), namespaces) {
		var read struct{ Type string }
		_ = json.Unmarshal(step.GetSpecJson(), &read) // an invalid step has no spec
		steps[keyOf(step)] = &pb.StepStatus{
			Namespace: step.GetNamespace(), Name: step.GetName(), Type: read.Type,
			ValidationError: step.GetValidationError(), Progress: step.GetProgress(), Health: stepHealth(step),
			Connectivity: connectivityOf(step.GetProgress()),
		}
		all.Steps = append(all.Steps, steps[keyOf(step)])
	}
	// A pod that lingers or is held reads its source too, without being due to.
	recorded := map[key][]string{}
	for _, pod := range all.GetPods() {
		byName[keyOf(pod)] = pod
		if step := steps[key{pod.GetNamespace(), pod.GetStep()}]; step != nil {
			step.Pods = append(step.Pods, pod.GetName())
		}
		for _, source := range pod.GetSources() {
			at := key{pod.GetNamespace(), source}
			recorded[at] = append(recorded[at], pod.GetName())
		}
	}

	for _, match := range matches.GetMatches() {
		source := match.GetSource()
		all.readers[keyOf(source)] = match.GetPods()
		all.Sources = append(all.Sources, &pb.SourceStatus{
			Namespace: source.GetNamespace(), Name: source.GetName(), Url: source.GetUrl(), Labels: source.GetLabels(),
			Ready: source.GetReady(), Producer: source.GetProducer(), ValidationError: source.GetValidationError(),
			Steps: match.GetSteps(), Pods: recorded[keyOf(source)],
		})
	}
	all.Sources = within(all.GetSources(), namespaces)
	for _, source := range all.GetSources() {
		source.Url, source.DisplayLabels = redact(source.GetUrl()), displayLabels(source)
		for _, name := range source.GetSteps() {
			step := steps[key{source.GetNamespace(), name}]
			step.Sources = append(step.Sources, source.GetName())
		}
		for _, name := range all.readers[keyOf(source)] {
			if pod := byName[key{source.GetNamespace(), name}]; pod != nil && !slices.Contains(source.GetPods(), name) {
				source.Pods, pod.Sources = append(source.Pods, name), append(pod.Sources, source.GetName())
			}
		}
		slices.Sort(source.GetPods())
	}
	return all
}

// displayLabels leaves out an output's own records, which would bury the labels that steps select by.
func displayLabels(source *pb.SourceStatus) (shown []string) {
	for _, key := range slices.Sorted(maps.Keys(source.GetLabels())) {
		if source.GetProducer() == nil || !strings.HasPrefix(key, "bitflow-") {
			shown = append(shown, key+"="+source.GetLabels()[key])
		}
	}
	return shown
}

// These work on the text, as the URL of an invalid source is shown too, and may not parse.
var (
	userPassword  = regexp.MustCompile(`^((?:[^:/]*://)?[^:/@]*:)(?:[^/].*|/[^/].*)@`)
	queryPassword = regexp.MustCompile(`(?i)([?&;][\w-]*(?:password|passwd|pwd|secret|token|key)=)[^&;#]*`)
)

func redact(url string) string {
	return queryPassword.ReplaceAllString(userPassword.ReplaceAllString(url, "${1}REDACTED@"), "${1}REDACTED")
}
