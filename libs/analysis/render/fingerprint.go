package render

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"bitflow.com/bitflow/libs/analysis/spec"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const fingerprintVersion = "v1"

// Fingerprint is a digest of the inputs of a pod. A pod is replaced only when it changes, so a
// release that computed it differently would restart every analysis. Golden tests pin it.
type Fingerprint struct {
	Template, Source, Env string
}

// Cause is the input of a pod that has changed.
type Cause string

// The causes. Unchanged is none.
const (
	Unchanged       Cause = ""
	TemplateChanged Cause = "template"
	SourceChanged   Cause = "source"
	EnvChanged      Cause = "extra.env"
)

func (f Fingerprint) String() string {
	return strings.Join([]string{fingerprintVersion, f.Template, f.Source, f.Env}, ".")
}

// Fingerprint returns the fingerprint that the assignment's pod would get now.
func (r *Renderer) Fingerprint(assignment *pb.Assignment) Fingerprint {
	var source []string
	if assignment.GetSource() != nil && !r.step.Spec.FollowSource {
		source = append(source, assignment.GetSource().GetUrl())
		if r.mentionsLabels {
			source = append(source, pairs(assignment.GetSource().GetLabels())...)
		}
	}
	fingerprint := r.shared
	fingerprint.Source = digest(source...)
	return fingerprint
}

// Changed compares a pod's recorded fingerprint with its inputs. What cannot be told counts as
// unchanged: a fingerprint that was removed or is a later release's, and an unknown extra.env.
func (r *Renderer) Changed(recorded string, assignment *pb.Assignment) Cause {
	parts := strings.Split(recorded, ".")
	if len(parts) != 4 || parts[0] != fingerprintVersion {
		return Unchanged
	}
	switch now := r.Fingerprint(assignment); {
	case parts[1] != now.Template:
		return TemplateChanged
	case parts[2] != now.Source:
		return SourceChanged
	case parts[3] != now.Env && r.envKnown:
		return EnvChanged
	default:
		return Unchanged
	}
}

func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// canonicalTemplate writes a template in a form that does not depend on the version of the
// Kubernetes libraries, which add fields, reorder them, and change which empty ones they omit.
func canonicalTemplate(step *spec.Step) string {
	template := &step.Spec.Template
	inputs := map[string]any{
		"type":        step.Spec.Type,
		"labels":      template.Metadata.Labels,
		"annotations": template.Metadata.Annotations,
		"spec":        &template.Spec,
	}
	if step.Spec.Agent {
		inputs["agent"] = true
	}
	// Neither the retention nor what a claim template says shows in the pod.
	if checkpoint := step.Spec.Checkpoint; checkpoint != nil {
		inputs["checkpoint"] = map[string]any{"claimName": checkpoint.ClaimName, "interval": step.CheckpointInterval.String()}
	}
	typed, _ := json.Marshal(inputs) // it was decoded from JSON
	decoder := json.NewDecoder(bytes.NewReader(typed))
	decoder.UseNumber()
	var generic any
	_ = decoder.Decode(&generic)
	dropEmpty(generic)
	canonical, _ := json.Marshal(generic)
	return string(canonical)
}

func dropEmpty(value any) (empty bool) {
	switch value := value.(type) {
	case nil:
		return true
	case []any:
		for _, item := range value {
			dropEmpty(item)
		}
	case map[string]any:
		for key, field := range value {
			// An empty label selector selects everything, and a missing one nothing.
			if dropEmpty(field) && (field == nil || !strings.HasSuffix(key, "Selector")) {
				delete(value, key)
			}
		}
		return len(value) == 0
	}
	return false
}
