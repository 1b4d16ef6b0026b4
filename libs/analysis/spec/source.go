package spec

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/names"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Source is a checked BitflowSource.
type Source struct {
	lineage.Traits
	Namespace, Name, URL string
	SecretName           string
	Created              time.Time
	// Producer is set if the source is one of our outputs.
	Producer *pb.Producer
	// Root is the source at the head of its chain: itself, unless it is an output. Behind an
	// all-to-one step there is none.
	Root string
	// Ready is false for an output whose producer is missing.
	Ready    bool
	Problems Problems
}

// ReadSource checks a source. The result shares the object's labels.
func ReadSource(object *apiv1.BitflowSource) *Source {
	source := &Source{
		Traits:     lineage.Traits{Labels: object.Labels, Steps: recordedSteps(&object.ObjectMeta)},
		Namespace:  object.Namespace,
		Name:       object.Name,
		URL:        object.Spec.URL,
		SecretName: object.Spec.SecretName,
		Created:    object.CreationTimestamp.Time,
		Root:       object.Name,
		Ready:      true,
	}
	if lineage.IsOutput(object) {
		source.Root = lineage.OriginOf(object).GetRoot()
		source.Ready = object.Annotations[apiv1.AnnotationReady] != "false"
		source.Producer = &pb.Producer{
			Step:   object.Annotations[apiv1.AnnotationStep],
			Pod:    object.Annotations[apiv1.AnnotationPod],
			PodUid: object.Annotations[names.AnnotationPodUID],
			Node:   object.Annotations[names.AnnotationNode],
		}
	}

	if source.Problems.checkAtMost("spec.url", len(source.URL), MaxURLLength, "bytes") {
		if err := checkSourceURL(source.URL); err != nil {
			source.Problems.add("spec.url", "%v", err)
		}
	}
	if source.SecretName != "" {
		source.Problems.check("spec.secretName", source.SecretName, validation.IsDNS1123Subdomain)
	}
	if len(object.Labels) == 0 {
		source.Problems.add("metadata.labels", "at least one label is required, for steps to select")
	}
	if text, ok := object.Labels[apiv1.LabelDepth]; ok {
		if depth, err := strconv.Atoi(text); err == nil && depth >= 0 && depth <= MaxDepth {
			source.Depth = depth
		} else {
			source.Problems.add("metadata.labels["+apiv1.LabelDepth+"]", "%q is not a whole number from 0 to %d", text, MaxDepth)
		}
	}
	return source
}

// CheckMetadata finds what the API server would refuse. Only objects read from files need it.
func CheckMetadata(meta *metav1.ObjectMeta) Problems {
	var problems Problems
	problems.check("metadata.name", meta.Name, validation.IsDNS1123Subdomain)
	problems.check("metadata.namespace", meta.Namespace, validation.IsDNS1123Label)
	problems.checkLabels("metadata.labels", meta.Labels)
	return problems
}

// recordedSteps reads a source's lineage. Labels count too, as they are all that the outputs of
// another operator carry.
func recordedSteps(meta *metav1.ObjectMeta) []string {
	steps := lineage.OriginOf(meta).GetLineage()
	if step := meta.Annotations[apiv1.AnnotationStep]; step != "" {
		steps = append(steps, step)
	}
	for key, step := range meta.Labels {
		if stage, ok := strings.CutPrefix(key, apiv1.LabelStagePrefix); ok {
			if _, err := strconv.Atoi(stage); err == nil {
				steps = append(steps, step)
			}
		}
	}
	slices.Sort(steps)
	return slices.Compact(steps)
}

func checkSourceURL(text string) error {
	if text == "" {
		return errors.New("is required")
	}
	// net/url lets these pass in a fragment, and no container starts with a NUL in a variable.
	if strings.ContainsFunc(text, unicode.IsControl) {
		return errors.New("is not a URL: it holds a control character")
	}
	// Bitflow images take a bare host:port for TCP.
	if _, port, err := net.SplitHostPort(text); err == nil {
		if _, err := strconv.ParseUint(port, 10, 16); err == nil && !strings.Contains(text, "/") {
			text = "tcp://" + text
		}
	}
	parsed, err := url.Parse(text)
	if bad, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("is not a URL: %w", bad.Err) // without the URL itself, which may hold a password
	}
	if parsed.Scheme == "" {
		return errors.New("is not a URL: it needs a scheme, as in tcp://host:9000")
	}
	return nil
}
