package spec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/selector"
	"bitflow.com/bitflow/libs/analysis/settings"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

const (
	defaultMaxPods         = 10000
	defaultMinReadySeconds = 10
	defaultUnavailable     = "25%"

	serviceLabel  = "bitflow.com/service"
	workflowLabel = "bitflow.com/workflow"
)

// Step is a checked BitflowStep. It is never changed once read.
type Step struct {
	Namespace, Name string
	UID             types.UID
	Generation      int64
	Created         time.Time
	Deleting        bool
	// Invalid says what is wrong with the step. If anything is, the fields below mean nothing.
	Invalid string

	Spec       apiv1.StepSpec
	Selector   selector.All
	Where      *selector.Where
	Strategies []settings.Strategy
	Linger     time.Duration
	MinReady   time.Duration
	MaxPods    int
	// Shards divide the sources, and are at least 1. KeptShards have a pod: those, and the surplus ones
	// that status.shards keeps until they have handed over their models.
	Shards, KeptShards int

	// MainContainer is the index of the container that gets the agent's settings and the checkpoint folder.
	MainContainer int
	// These are zero without spec.checkpoint.
	Retention, CheckpointInterval time.Duration
}

// Held reports whether the step's pods and outputs must be left alone. Those of a step that is
// being deleted are the garbage collector's, which may have been told to orphan them.
func (s *Step) Held() bool { return s.Invalid != "" || s.Deleting }

// MaxUnavailable returns how many of the desired pods a rollout may have down. It is at least
// one, as a pod cannot run beside its own replacement.
func (s *Step) MaxUnavailable(desired int) int {
	given := ptr.Deref(s.Spec.Rollout.MaxUnavailable, intstr.FromString(defaultUnavailable))
	count, _ := intstr.GetScaledValueFromIntOrPercent(&given, desired, false)
	return max(count, 1)
}

// ReadStep checks a step. It takes the generic form because a typed list fails as a whole when
// one of its items cannot be decoded.
func ReadStep(object *unstructured.Unstructured) (*Step, Problems) {
	step := &Step{
		Namespace:  object.GetNamespace(),
		Name:       object.GetName(),
		UID:        object.GetUID(),
		Generation: object.GetGeneration(),
		Created:    object.GetCreationTimestamp().Time,
		Deleting:   object.GetDeletionTimestamp() != nil,
	}
	problems := Decode("spec", object.Object["spec"], &step.Spec)
	if len(problems) == 0 {
		problems = step.compile()
	}
	step.Invalid = problems.String()
	reported, _, _ := unstructured.NestedInt64(object.Object, "status", "shards")
	step.keepShards(int(reported))
	return step, problems
}

func (s *Step) compile() Problems {
	var problems Problems
	s.Spec.Type = cmp.Or(s.Spec.Type, apiv1.OneToOne)
	s.checkType(&problems)
	s.compileSelectors(&problems)
	s.compileWhere(&problems)
	s.checkGroupBy(&problems)
	s.compileShards(&problems)
	checkTemplate(&problems, &s.Spec.Template)
	checkOutputs(&problems, s.Spec.Outputs)
	s.compileAgent(&problems)
	s.compilePlacement(&problems)
	s.compilePacing(&problems)
	return problems
}

func (s *Step) checkType(problems *Problems) {
	switch s.Spec.Type {
	case apiv1.OneToOne, apiv1.AllToOne:
	case apiv1.Singleton:
		if len(s.Spec.Ingest) > 0 {
			problems.add("spec.ingest", "a singleton takes no sources")
		}
		if s.Spec.Where != "" {
			problems.add("spec.where", "a singleton takes no sources")
		}
	default:
		problems.add("spec.type", "%.80q is not one of one-to-one, all-to-one, singleton", s.Spec.Type)
	}
	if s.Spec.FollowSource && s.Spec.Type != apiv1.OneToOne {
		problems.add("spec.followSource", "only a one-to-one step can follow its source")
	}
}

func checkTemplate(problems *Problems, template *apiv1.PodTemplate) {
	problems.checkLabels("spec.template.metadata.labels", template.Metadata.Labels)
	for _, label := range []string{serviceLabel, workflowLabel} {
		if _, ok := template.Metadata.Labels[label]; ok {
			problems.add("spec.template.metadata.labels["+label+"]", "is the operator's own: its Services select by it")
		}
	}
	if len(template.Spec.Containers) == 0 {
		problems.add("spec.template.spec.containers", "at least one container is required")
	}
	seen := map[string]bool{}
	check := func(list string, containers []corev1.Container) {
		for i, container := range containers {
			path := fmt.Sprintf("spec.template.spec.%s[%d].", list, i)
			problems.check(path+"name", container.Name, validation.IsDNS1123Label)
			if seen[container.Name] {
				problems.add(path+"name", "%.80q is used twice", container.Name)
			}
			seen[container.Name] = true
			if container.Image == "" {
				problems.add(path+"image", "is required")
			}
			checkResources(problems, path+"resources", container.Resources)
		}
	}
	check("initContainers", template.Spec.InitContainers)
	check("containers", template.Spec.Containers)
}

func checkResources(problems *Problems, path string, resources corev1.ResourceRequirements) {
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		request := resources.Requests[name]
		limit, limited := resources.Limits[name]
		switch {
		case limit.Sign() < 0:
			problems.add(fmt.Sprintf("%s.limits[%s]", path, name), "must not be negative")
		case request.Sign() < 0:
			problems.add(fmt.Sprintf("%s.requests[%s]", path, name), "must not be negative")
		case limited && request.Cmp(limit) > 0:
			problems.add(fmt.Sprintf("%s.requests[%s]", path, name), "%s is above the limit of %s", &request, &limit)
		}
	}
}

func checkOutputs(problems *Problems, outputs []apiv1.Output) {
	if !problems.checkAtMost("spec.outputs", len(outputs), MaxOutputs, "outputs") {
		return
	}
	seen := map[string]bool{}
	for i, output := range outputs {
		path := fmt.Sprintf("spec.outputs[%d].", i)
		problems.check(path+"name", output.Name, validation.IsDNS1123Subdomain)
		if seen[output.Name] {
			problems.add(path+"name", "%.80q is used twice", output.Name)
		}
		seen[output.Name] = true
		if problems.checkAtMost(path+"url", len(output.URL), MaxOutputURLLength, "bytes") {
			if err := checkOutputURL(output.URL); err != nil {
				problems.add(path+"url", "%v", err)
			}
		}
		if len(output.Labels) == 0 {
			problems.add(path+"labels", "at least one label is required, for steps to select")
		}
		problems.checkAtMost(path+"labels", len(output.Labels), MaxOutputLabels, "labels")
		problems.checkLabels(path+"labels", output.Labels)
	}
}

// checkOutputURL makes sure that the template gives a valid source.
func checkOutputURL(template string) error {
	filled, err := lineage.OutputURL(template, "127.0.0.1")
	if err != nil {
		return err
	}
	return checkSourceURL(filled)
}

func (s *Step) compilePlacement(problems *Problems) {
	if s.Spec.Scheduler != "" {
		var err error
		if s.Strategies, err = settings.ParseStrategies(s.Spec.Scheduler); err != nil {
			problems.add("spec.scheduler", "%v", err)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.Spec.NodeLabels)) {
		problems.check("spec.nodeLabels", key, validation.IsQualifiedName)
		if len(s.Spec.NodeLabels[key]) == 0 {
			problems.add("spec.nodeLabels["+key+"]", "at least one allowed value is required")
		}
		for _, value := range s.Spec.NodeLabels[key] {
			problems.check("spec.nodeLabels["+key+"]", value, validation.IsValidLabelValue)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Spec.MinResources)) {
		path := fmt.Sprintf("spec.minResources[%s]", name)
		if quantity := s.Spec.MinResources[name]; name != corev1.ResourceCPU && name != corev1.ResourceMemory {
			problems.add(path, "only cpu and memory can be given")
		} else if quantity.Sign() < 0 {
			problems.add(path, "must not be negative")
		}
	}
}

func (s *Step) compilePacing(problems *Problems) {
	s.Linger = problems.duration("spec.linger", s.Spec.Linger, 0)
	s.MaxPods = int(ptr.Deref(s.Spec.MaxPods, defaultMaxPods))
	if s.MaxPods < 0 {
		problems.add("spec.maxPods", "must not be negative")
	}
	s.MinReady = time.Duration(ptr.Deref(s.Spec.Rollout.MinReadySeconds, defaultMinReadySeconds)) * time.Second
	if s.MinReady < 0 {
		problems.add("spec.rollout.minReadySeconds", "must not be negative")
	}
	if given := s.Spec.Rollout.MaxUnavailable; given != nil {
		digits, percent := strings.CutSuffix(given.String(), "%")
		number, err := strconv.Atoi(digits)
		if err != nil || number < 1 || percent && number > 100 || !percent && given.Type == intstr.String {
			problems.add("spec.rollout.maxUnavailable", "%.80q is neither a number from 1 nor a percentage from 1%% to 100%%", given.String())
		}
	}
}
