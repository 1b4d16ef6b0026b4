package plan

import (
	"flag"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// PodOptions are what an installation sets in every runtime pod.
type PodOptions struct {
	Image             string                        `json:"-"`
	ImagePullPolicy   corev1.PullPolicy             `json:"imagePullPolicy"`
	ImagePullSecrets  []corev1.LocalObjectReference `json:"imagePullSecrets"`
	RuntimeClassName  *string                       `json:"runtimeClassName"`
	PriorityClassName string                        `json:"priorityClassName"`
	NodeSelector      map[string]string             `json:"nodeSelector"`
	Tolerations       []corev1.Toleration           `json:"tolerations"`
	Affinity          *corev1.Affinity              `json:"affinity"`
	// TokenSecret names a Secret in each workflow's namespace, whose key token a request has to show.
	TokenSecret string `json:"tokenSecret"`
}

// AddFlags adds the flags that set them.
func (o *PodOptions) AddFlags(flags *flag.FlagSet) {
	flags.StringVar(&o.Image, "runtime-image", "bitflow-workflow-runtime", "`image` of workflows' pods")
	flags.Func("runtime-pod", "`JSON` with those pods' imagePullPolicy, imagePullSecrets, runtimeClassName, priorityClassName, nodeSelector, tolerations, affinity and tokenSecret",
		func(text string) error { return yaml.UnmarshalStrict([]byte(text), o) })
}
