package v1

// Labels that the operator sets. A value over 63 characters is cut and hashed; the annotations
// hold it in full.
const (
	// LabelStep, on pods and outputs, names the step.
	LabelStep = "bitflow-analysis-step"
	// LabelType, on pods and outputs, is the step's type.
	LabelType = "bitflow-analysis-type"
	// LabelSource, on one-to-one pods, names the source.
	LabelSource = "bitflow-data-source-name"
	// LabelShard, on the pods of every shard but the first, is the shard's number, counted from 0.
	LabelShard = "bitflow.com/shard"
	// LabelPod, on outputs, names the pod that serves it.
	LabelPod = "bitflow-pod"
	// LabelDepth, on outputs, is the length of the longest pipeline that leads to it.
	LabelDepth = "bitflow-pipeline-depth"
	// LabelStagePrefix, followed by a depth, is the label that names the step at that depth.
	LabelStagePrefix = "bitflow-pipeline-"
)

// Annotations that the operator sets on pods and outputs.
const (
	// AnnotationStep names the step.
	AnnotationStep = "bitflow.com/step"
	// AnnotationSource, on one-to-one pods, names the source.
	AnnotationSource = "bitflow.com/source"
	// AnnotationGroup, on the pods of a step with groupBy, is the group's labels: "a=b,x=y".
	AnnotationGroup = "bitflow.com/group"
	// AnnotationPod, on outputs, names the pod that serves it.
	AnnotationPod = "bitflow.com/pod"
	// AnnotationLineage lists the step and every step upstream of it, separated by commas.
	AnnotationLineage = "bitflow.com/lineage"
	// AnnotationReady, on outputs, is "false" while the pod that serves it is away.
	AnnotationReady = "bitflow.com/ready"
)

// What users put on a Pod or a Service to have it discovered, and how its source is marked.
const (
	// AnnotationSourceURL is the source's URL. Without a host, it gets the object's address.
	AnnotationSourceURL = "bitflow.com/source-url"
	// AnnotationSourceLabels is the source's labels: "a=b,x=y".
	AnnotationSourceLabels = "bitflow.com/source-labels"
	// LabelDiscovered, on such a source, is "pod" or "service".
	LabelDiscovered = "bitflow-discovered"
)

// LabelSourceCredentials has to be "true" on a Secret that a source names.
const LabelSourceCredentials = "bitflow.com/source-credentials"

// Variables that the operator gives to analysis containers. Each is also a {PLACEHOLDER}.
const (
	// EnvStep names the step.
	EnvStep = "BITFLOW_ANALYSIS_STEP"
	// EnvType is the step's type.
	EnvType = "BITFLOW_ANALYSIS_TYPE"
	// EnvSource is the source's URL, or a URL that lists the pod's sources.
	EnvSource = "BITFLOW_DATA_SOURCE"
	// EnvSourceName, for one-to-one steps, names the source.
	EnvSourceName = "BITFLOW_DATA_SOURCE_NAME"
	// EnvSourceLabels, for one-to-one steps, is the source's labels: "a=b, x=y". With groupBy, it is the group's.
	EnvSourceLabels = "BITFLOW_DATA_SOURCE_LABELS"
)

// Variables that the operator gives to one container of a step with agent or checkpoint: the one
// that the template's annotation kubectl.kubernetes.io/default-container names, or else the first.
const (
	// EnvAgentURL is the gateway's base URL. Its presence turns the agent on.
	EnvAgentURL = "BITFLOW_AGENT_URL"
	// EnvPodName names the pod.
	EnvPodName = "BITFLOW_POD_NAME"
	// EnvTokenFile is the path of a token for AgentAudience. The kubelet renews it.
	EnvTokenFile = "BITFLOW_TOKEN_FILE"
	// EnvCheckpointDir is a folder that belongs to the assignment alone, and outlives the pod.
	EnvCheckpointDir = "BITFLOW_CHECKPOINT_DIR"
	// EnvCheckpointInterval is the time between two checkpoints, as a Go duration.
	EnvCheckpointInterval = "BITFLOW_CHECKPOINT_INTERVAL"
)

// What the operator and the agent in an analysis pod know each other by.
const (
	// LabelAgent is "true" on the pods of a step with agent.
	LabelAgent = "bitflow.com/agent"
	// AgentAudience is the audience of the pod's token, which is therefore good for nothing else.
	AgentAudience = "bitflow.com/agent"
	// AgentPort, named AgentPortName, serves AgentLivePath and /metrics over TCP.
	AgentPort     = 9696
	AgentPortName = "agent"
	AgentLivePath = "/livez"
	// HintPort, named HintPortName, takes UDP datagrams. Any of them has the agent ask for news at once.
	HintPort     = 10000
	HintPortName = "hints"
	// PodConnected is the pod condition that holds the agent's report. It is True for
	// ConnectivityFull, and its reason is the Connectivity.
	PodConnected = "bitflow.com/Connected"
	// PodDegraded is the pod condition that is True while the agent reports that its step does only
	// part of its work. A pod that has never reported so lacks it.
	PodDegraded = "bitflow.com/Degraded"
)
