package lineage

import (
	"errors"
	"maps"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/names"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Producer is an analysis pod that has an address, and is neither ending nor ended.
type Producer struct {
	UID           types.UID
	Address, Node string
}

// Source returns the source for one output of an assignment, given the one that exists, if any.
// While the producer is missing it keeps its URL and is marked not ready; if it never had one, the
// result is nil. Annotations that others added are kept.
func Source(assignment *pb.Assignment, output *pb.Output, owner metav1.OwnerReference,
	producer *Producer, existing *apiv1.BitflowSource,
) *apiv1.BitflowSource {
	if producer == nil && existing == nil {
		return nil
	}
	source := existing.DeepCopy()
	if source == nil {
		source = &apiv1.BitflowSource{
			TypeMeta:   metav1.TypeMeta{APIVersion: apiv1.GroupVersion.String(), Kind: apiv1.SourceKind},
			ObjectMeta: metav1.ObjectMeta{Namespace: assignment.GetNamespace(), Name: output.GetName()},
		}
	}
	source.Labels = maps.Clone(output.GetLabels())
	source.OwnerReferences = []metav1.OwnerReference{owner}
	delete(source.Annotations, names.AnnotationRoot)
	for key, value := range Record(assignment) {
		metav1.SetMetaDataAnnotation(&source.ObjectMeta, key, value)
	}
	source.Annotations[apiv1.AnnotationPod] = assignment.GetPod()
	locate(source, output.GetUrlTemplate(), producer)
	return source
}

// Relocated returns an output that has no assignment to go by, with only its address and
// readiness brought up to date.
func Relocated(existing *apiv1.BitflowSource, producer *Producer) *apiv1.BitflowSource {
	source := existing.DeepCopy()
	locate(source, source.Spec.URL, producer)
	return source
}

func locate(source *apiv1.BitflowSource, template string, producer *Producer) {
	source.Annotations[apiv1.AnnotationReady] = strconv.FormatBool(producer != nil)
	if producer == nil {
		return
	}
	source.Annotations[names.AnnotationPodUID] = string(producer.UID)
	source.Annotations[names.AnnotationNode] = producer.Node
	if url, err := OutputURL(template, producer.Address); err == nil {
		source.Spec.URL = url
	}
}

// OutputURL replaces the host in a URL, unless that is the name of a broker. It works on the text, because net/url would re-encode
// the rest, which has to stay as it is.
func OutputURL(template, address string) (string, error) {
	scheme, rest, ok := strings.Cut(template, "://")
	if !ok || scheme == "" || strings.ContainsAny(scheme, ":/?#") {
		return "", errors.New("needs a scheme and a port, as in tcp://:9000")
	}
	authority, tail := rest, ""
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		authority, tail = rest[:end], rest[end:]
	}
	at := strings.LastIndex(authority, "@") + 1
	user, host, port := authority[:at], authority[at:], ""
	if colon := strings.LastIndex(host, ":"); colon > strings.LastIndex(host, "]") {
		port = host[colon:]
		if number, err := strconv.ParseUint(port[1:], 10, 16); err != nil || number == 0 {
			return "", errors.New("has a port that is not a number from 1 to 65535")
		}
	}
	if onBroker.MatchString(scheme) && len(tail) > 1 && isName(strings.TrimSuffix(host, port)) {
		return template, nil
	}
	if strings.Contains(address, ":") {
		address = "[" + address + "]"
	}
	return scheme + "://" + user + address + port + tail, nil
}

var onBroker = regexp.MustCompile(`(?i)^(\w+\+)?(nats|kafka|mqtt)$`)

// isName reports whether a host cannot be a pod that runs a broker of its own, as an address or localhost may be.
func isName(host string) bool {
	_, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return err != nil && host != "" && host != "localhost"
}
