// Package names derives the names of what runs a workflow. Users' clusters hold them, so they can never change.
package names

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"bitflow.com/bitflow/libs/operator/naming"
)

// LabelWorkflow names the workflow on its Deployment, Service and pods. The pods' annotation of
// the same key holds a long name in full.
const LabelWorkflow = "bitflow.com/workflow"

// AnnotationFingerprint tells the pods of the current template from older ones.
const AnnotationFingerprint = "bitflow.com/fingerprint"

// Workflow names a workflow's Deployment and Service: as the workflow, if a Service can have that name.
func Workflow(name string) string {
	if len(validation.IsDNS1035Label(name)) == 0 {
		return name
	}
	return naming.Stem("workflow-"+strings.ReplaceAll(name, ".", "-"), validation.DNS1035LabelMaxLength) + naming.Hash(name)
}
