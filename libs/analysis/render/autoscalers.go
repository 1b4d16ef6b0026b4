package render

import "bitflow.com/bitflow/libs/analysis/names"

// AutoscalerAnnotations returns the values that the step's pods should have for [names.AutoscalerAnnotations]. An empty
// one stands for none. They are no part of the fingerprint, as they can be changed on a pod that runs.
func (r *Renderer) AutoscalerAnnotations() names.AutoscalerValues {
	wanted := names.AutoscalerValues{names.DoNotDisrupt: "true", names.SafeToEvict: "false"}
	if r.step.Spec.NodeAutoscaling.AllowEviction {
		// The Cluster Autoscaler removes a node only if each pod fits elsewhere, which a pinned one never does. It spares DaemonSets that test.
		wanted = names.AutoscalerValues{names.SafeToEvict: "true", names.DaemonSetPod: "true"}
	}
	for i, key := range names.AutoscalerAnnotations {
		if own, given := r.step.Spec.Template.Metadata.Annotations[key]; given {
			wanted[i] = own
		}
	}
	return wanted
}
