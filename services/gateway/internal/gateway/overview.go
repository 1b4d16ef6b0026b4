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

	"bitflow.com/bitflow/libs/analysis/listing"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// overview is all that a caller may see.
type overview struct {
	*pb.GetStatusResponse
	// planned are the outputs that do not exist yet.
	planned []*pb.SourceStatus
	// These find any source and any pod, whether it exists or is to come.
	sources map[key]*pb.SourceStatus
	pods    map[key]*pb.Pod
	// readers are by source.
	readers map[key][]reader
	// troubled is set in an excerpt, which lacks most of its steps' pods.
	troubled *podSample
}

// reader is a pod that reads a source, or is due to. That of a suspended step is not in the overview.
type reader struct{ step, pod string }

// maxOverviews bounds the memory of a process that also serves the list URLs: each is a copy of everything.
const maxOverviews = 2

var errBusy = status.Error(codes.ResourceExhausted, "this gateway is busy with other such requests")

// withOverview calls use in its turn.
func (g *gateway) withOverview(ctx context.Context, namespace string, withPods bool, use func(*overview)) error {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	if scope := cmp.Or(namespace, g.service.WatchNamespace); scope != "" {
		if err := g.access.allow(ctx, toRead(scope)); err != nil {
			return err
		}
	}
	if err := g.overviews.Acquire(ctx, 1); err != nil {
		return errBusy
	}
	defer g.overviews.Release(1)
	all, err := g.overview(ctx, namespace, withPods)
	if err == nil {
		use(all)
	}
	return err
}

func (g *gateway) overview(ctx context.Context, namespace string, withPods bool) (*overview, error) {
	var pods *pb.ListPodsResponse
	if withPods {
		list, err := service.Collect(g.pods.ListPods(ctx, &pb.ListPodsRequest{Namespace: namespace}))
		if err != nil {
			return nil, unavailable("pod manager", err)
		}
		pods = list
	}
	matches, err := service.Collect(g.matcher.ListMatches(ctx, &pb.ListMatchesRequest{All: withPods, Namespace: namespace}))
	if err != nil {
		return nil, unavailable("matcher", err)
	}
	present := namespacesOf(matches.GetSteps()).Union(namespacesOf(pods.GetPods()))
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

// join cross-references sources, steps and pods, be they all or some.
func join(matches *pb.ListMatchesResponse, pods *pb.ListPodsResponse, namespaces sets.Set[string]) *overview {
	all := &overview{
		GetStatusResponse: &pb.GetStatusResponse{Pods: within(pods.GetPods(), namespaces), DuePods: within(pods.GetDue(), namespaces)},
		sources:           map[key]*pb.SourceStatus{}, pods: map[key]*pb.Pod{}, readers: map[key][]reader{},
	}
	steps := map[key]*pb.StepStatus{}
	for _, step := range within(matches.GetSteps(), namespaces) {
		steps[keyOf(step)] = describeStep(step)
		all.Steps = append(all.Steps, steps[keyOf(step)])
	}
	all.Sources, all.planned = all.addSources(matches.GetMatches(), namespaces), all.addSources(matches.GetPlanned(), namespaces)
	everyPod := slices.Concat(all.GetPods(), all.GetDuePods())
	for _, pod := range everyPod {
		all.pods[keyOf(pod)] = pod
		if step := steps[key{pod.GetNamespace(), pod.GetStep()}]; step != nil && !pod.GetDue() {
			step.Pods = append(step.Pods, pod.GetName())
		}
		// A pod that lingers or is held reads its source too, without being due to.
		for _, source := range pod.GetSources() {
			all.addReader(key{pod.GetNamespace(), source}, reader{pod.GetStep(), pod.GetName()})
		}
	}
	for _, match := range matches.GetKept() {
		if source, pod := match.GetSource(), match.GetPods()[0]; all.pods[key{source.GetNamespace(), pod}] != nil {
			all.addReader(keyOf(source), reader{match.GetSteps()[0], pod})
		}
	}
	for _, pod := range everyPod {
		pod.Subject = all.subjectOf(pod) // while only one-to-one pods have their sources
	}

	for _, source := range all.GetSources() {
		for _, name := range source.GetSteps() {
			if step := steps[key{source.GetNamespace(), name}]; step != nil {
				step.Sources = append(step.Sources, source.GetName())
			}
		}
		all.link(source, true)
	}
	for _, source := range all.planned {
		all.link(source, false)
	}
	for _, pod := range everyPod {
		pod.SourceCount = int32(len(pod.GetSources()))
	}
	for _, pod := range all.GetDuePods() {
		all.explainDue(pod, steps[key{pod.GetNamespace(), pod.GetStep()}].GetProgress())
	}
	return all
}

func describeStep(step *pb.Step) *pb.StepStatus {
	var read struct{ Type string }
	_ = json.Unmarshal(step.GetSpecJson(), &read) // an invalid step has no spec
	return &pb.StepStatus{
		Namespace: step.GetNamespace(), Name: step.GetName(), Type: read.Type,
		ValidationError: step.GetValidationError(), Progress: step.GetProgress(), Health: listing.StepHealth(step.GetValidationError(), step.GetProgress()),
		Connectivity: connectivityOf(step.GetProgress()), SourceCount: step.GetMatchedSources(),
	}
}

func describeSource(given *pb.Source) *pb.SourceStatus {
	source := &pb.SourceStatus{
		Namespace: given.GetNamespace(), Name: given.GetName(), Url: redact(given.GetUrl()), Labels: given.GetLabels(),
		Ready: given.GetReady(), Producer: given.GetProducer(), ValidationError: given.GetValidationError(),
	}
	source.DisplayLabels = displayLabels(source)
	return source
}

func (all *overview) addSources(matches []*pb.Match, namespaces sets.Set[string]) (added []*pb.SourceStatus) {
	for _, match := range matches {
		given := match.GetSource()
		if !namespaces.Has(given.GetNamespace()) {
			continue
		}
		source := describeSource(given)
		source.Steps = match.GetSteps()
		added, all.sources[keyOf(source)] = append(added, source), source
		for i, step := range match.GetSteps() {
			all.addReader(keyOf(source), reader{step, match.GetPods()[i]})
		}
	}
	return within(added, namespaces)
}

func (all *overview) addReader(source key, r reader) {
	if !slices.Contains(all.readers[source], r) {
		all.readers[source] = append(all.readers[source], r)
	}
}

// link has a source and its readers name each other. What exists names nothing that does not.
func (all *overview) link(source *pb.SourceStatus, exists bool) {
	for _, r := range all.readers[keyOf(source)] {
		pod := all.pods[key{source.GetNamespace(), r.pod}]
		if pod == nil {
			continue
		}
		if !pod.GetDue() {
			source.Pods = append(source.Pods, r.pod)
		}
		recorded := len(pod.GetSources()) > 0 && pod.GetSources()[0] == source.GetName()
		if !recorded && (exists || pod.GetDue()) {
			pod.Sources = append(pod.Sources, source.GetName())
		}
	}
	slices.Sort(source.GetPods())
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
