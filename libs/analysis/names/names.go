// Package names derives the names of pods and outputs. They are deterministic, which is what
// makes creation idempotent. Users' clusters hold them, so they can never change.
package names

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/util/validation"

	"bitflow.com/bitflow/libs/operator/naming"
)

const (
	// OutputPrefix starts the name of every output.
	OutputPrefix = "output."

	// A pod's name is also its host name, and the value of a label on its outputs.
	maxPodName = validation.DNS1123LabelMaxLength
)

var (
	podSpace  = uuid.NewSHA1(uuid.NameSpaceDNS, []byte("bitflow.com"))
	podSuffix = regexp.MustCompile(`-[0-9a-f]{12}$`)
)

// Pod names the pod of an assignment. The source is that of a one-to-one step, the group of a
// step with groupBy, and otherwise empty.
func Pod(prefix, namespace, step, source string) string {
	id := uuid.NewSHA1(podSpace, []byte(namespace+"/"+step+"/"+source))
	return podStem(prefix, step) + hex.EncodeToString(id[len(id)-naming.HashDigits/2:])
}

// Shard names the pod of one shard of an all-to-one step. The first has the name that the pod of
// a step without shards has. No source or group has a "#" in its name.
func Shard(prefix, namespace, step, group string, shard int) string {
	if shard > 0 {
		group += "#" + strconv.Itoa(shard)
	}
	return Pod(prefix, namespace, step, group)
}

// MayBelongTo reports whether Pod could have given this name to a pod of the step.
func MayBelongTo(pod, prefix, step string) bool {
	suffix, ok := strings.CutPrefix(pod, podStem(prefix, step))
	return ok && len(suffix) == naming.HashDigits
}

// IsPod reports whether Pod could have given this name to a pod of any step.
func IsPod(name string) bool {
	return len(validation.IsDNS1123Subdomain(name)) == 0 && podSuffix.MatchString(name)
}

func podStem(prefix, step string) string { return naming.Stem(prefix+step, maxPodName) }

// Output names the source for one output of a pod.
func Output(pod, output string) string {
	return naming.Fit(OutputPrefix+pod+"."+output, validation.DNS1123SubdomainMaxLength)
}

// CheckpointClaim names the claim that a step's claim template gives to a pod.
func CheckpointClaim(pod string) string { return "checkpoint-" + pod }

// CheckpointRecord names the ConfigMap that records a pod's folder in a shared claim.
func CheckpointRecord(pod, claim string) string {
	return naming.Fit(CheckpointClaim(pod)+"."+claim, validation.DNS1123SubdomainMaxLength)
}

// Discovered names the source for a Pod or a Service, whose kind is given in lower case.
func Discovered(kind, name string) string {
	return naming.Fit(kind+"."+name, validation.DNS1123SubdomainMaxLength)
}

// IsOutputOf reports whether Output could have given this name to an output of the pod.
func IsOutputOf(source, pod string) bool {
	return strings.HasPrefix(source, OutputPrefix+pod+".")
}
