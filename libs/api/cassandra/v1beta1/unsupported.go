package v1beta1

// Unsupported has the fields of cass-operator that are not carried out. They are in the schema so that it can
// refuse them: the API server would otherwise drop them in silence, for any client but kubectl.
type Unsupported struct {
	AdditionalAnnotations      *RefusedObject `json:"additionalAnnotations,omitempty"`
	AdditionalLabels           *RefusedObject `json:"additionalLabels,omitempty"`
	AdditionalServiceConfig    *RefusedObject `json:"additionalServiceConfig,omitempty"`
	CanaryUpgrade              RefusedFlag    `json:"canaryUpgrade,omitempty"`
	CDC                        *RefusedObject `json:"cdc,omitempty"`
	ConfigBuilderImage         RefusedText    `json:"configBuilderImage,omitempty"`
	ConfigBuilderResources     *RefusedObject `json:"configBuilderResources,omitempty"`
	ConfigSecret               RefusedText    `json:"configSecret,omitempty"`
	DisableSystemLoggerSidecar RefusedFlag    `json:"disableSystemLoggerSidecar,omitempty"`
	DSEWorkloads               *RefusedObject `json:"dseWorkloads,omitempty"`
	ForceUpgradeRacks          []RefusedText  `json:"forceUpgradeRacks,omitempty"`
	ManagementAPIAuth          *RefusedObject `json:"managementApiAuth,omitempty"`
	Networking                 *RefusedObject `json:"networking,omitempty"`
	NodeSelector               *RefusedObject `json:"nodeSelector,omitempty"`
	ReplaceNodes               []RefusedText  `json:"replaceNodes,omitempty"`
	RollingRestartRequested    RefusedFlag    `json:"rollingRestartRequested,omitempty"`
	ServiceAccount             RefusedText    `json:"serviceAccount,omitempty"`
	ServiceAccountName         RefusedText    `json:"serviceAccountName,omitempty"`
	SystemLoggerImage          RefusedText    `json:"systemLoggerImage,omitempty"`
	SystemLoggerResources      *RefusedObject `json:"systemLoggerResources,omitempty"`
}

// RefusedObject is not supported.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule="false",message="Bitflow does not carry out this field"
type RefusedObject struct{}

// RefusedFlag is not supported.
//
// +kubebuilder:validation:XValidation:rule="!self",message="Bitflow does not carry out this field"
type RefusedFlag bool

// RefusedText is not supported.
//
// +kubebuilder:validation:XValidation:rule="false",message="Bitflow does not carry out this field"
type RefusedText string
