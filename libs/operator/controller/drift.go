package controller

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"bitflow.com/bitflow/libs/operator/conditions"
)

// annotationApplied is a hash of the fields that were last applied. Only it shows that one is no longer wanted.
const annotationApplied = "bitflow.com/applied"

// fieldsOf returns what to apply for an object.
func fieldsOf(wanted runtime.Object, kind schema.GroupVersionKind) (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(wanted)
	if err != nil {
		return nil, err
	}
	delete(content, "status")
	fields := &unstructured.Unstructured{Object: content}
	fields.SetGroupVersionKind(kind)
	text, err := fields.MarshalJSON()
	sum := sha256.Sum256(text)
	fields.SetAnnotations(labels.Merge(fields.GetAnnotations(), labels.Set{annotationApplied: hex.EncodeToString(sum[:8])}))
	return fields, err
}

// hasFields reports whether applying the fields would leave the object as it is.
func hasFields(stored runtime.Object, fields *unstructured.Unstructured) bool {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(stored)
	if err != nil {
		return false
	}
	content["apiVersion"], content["kind"] = fields.GetAPIVersion(), fields.GetKind() // Typed objects are read without them.
	return contains(content, fields.Object)
}

// contains allows for what defaults, webhooks and users add, be it fields or items of a list.
func contains(stored, wanted any) bool {
	switch wanted := wanted.(type) {
	case map[string]any:
		fields, _ := stored.(map[string]any)
		for name, value := range wanted {
			if !contains(fields[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := stored.([]any)
		for _, value := range wanted {
			if !slices.ContainsFunc(items, func(item any) bool { return contains(item, value) }) {
				return false
			}
		}
		return true
	}
	return wanted == nil || stored == wanted
}

// inTheWay returns why a stored object cannot be that of the owner that the fields name.
func inTheWay(stored metav1.Object, fields *unstructured.Unstructured, adopt bool) conditions.Fault {
	owner, present := metav1.GetControllerOf(fields), metav1.GetControllerOf(stored)
	predecessors := present != nil && present.UID != owner.UID && present.Kind == owner.Kind && present.Name == owner.Name
	switch {
	case predecessors || stored.GetDeletionTimestamp() != nil:
		return conditions.Faultf(conditions.ReasonStarting, "the earlier %s %s is still being deleted", fields.GetKind(), stored.GetName())
	case present == nil && adopt, present != nil && present.UID == owner.UID:
		return conditions.Fault{}
	}
	return conditions.Faultf(conditions.ReasonNameTaken, "%s %s is someone else's, and is left alone: delete it, or choose another name", fields.GetKind(), stored.GetName())
}
