package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// BitflowSource is a stream of samples: a URL, and at least one label by which steps select it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=bitflow-sources,singular=bitflow-source,shortName=bso;bfso,categories=bitflow
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="URL",type=string,JSONPath=`.spec.url`
// +kubebuilder:printcolumn:name="Step",type=string,JSONPath=`.metadata.annotations.bitflow\.com/step`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.metadata.annotations.bitflow\.com/ready`
// +kubebuilder:printcolumn:name="Error",type=string,JSONPath=`.status.validationError`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type BitflowSource struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SourceSpec `json:"spec"`
	// +optional
	Status SourceStatus `json:"status,omitzero"`
}

// SourceSpec says where a source's samples are read.
type SourceSpec struct {
	// URL is where the samples are read, such as tcp://10.0.0.7:9000.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	URL string `json:"url"`

	// SecretName names a Secret with the credentials for the URL: the key token, or username and
	// password. It needs the label bitflow.com/source-credentials: "true", and a step needs agent to use it.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +optional
	SecretName string `json:"secretName,omitempty"`
}

// SourceStatus is empty unless the source is invalid.
type SourceStatus struct {
	// ValidationError names each field that has to change.
	// +optional
	ValidationError string `json:"validationError,omitempty"`

	// Conditions holds Valid=False while the source is invalid.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// BitflowSourceList is a list of sources.
//
// +kubebuilder:object:root=true
type BitflowSourceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []BitflowSource `json:"items"`
}
