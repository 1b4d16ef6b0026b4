package names

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// LabelWorkflow names the workflow on its Deployment, Service and pods. The pods' annotation of
// the same key holds a long name in full.
const LabelWorkflow = "bitflow.com/workflow"

// Workflow names a workflow's Deployment and Service: as the workflow, if a Service can have that name.
func Workflow(name string) string {
	if len(validation.IsDNS1035Label(name)) == 0 {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	stem := cut("workflow-"+strings.ReplaceAll(name, ".", "-"), validation.DNS1035LabelMaxLength-hashDigits-1)
	return stem + "-" + hex.EncodeToString(sum[:hashDigits/2])
}
