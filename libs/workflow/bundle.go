package workflow

import serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"

// What the folder of a runtime pod holds.
const (
	// BundleFile holds a Bundle.
	BundleFile = "bundle.json"
	// CodeDir holds the code of each function, in a file named by its digest.
	CodeDir = "code"
)

// Bundle is all that a runtime pod knows of the cluster.
type Bundle struct {
	Namespace string                  `json:"namespace"`
	Name      string                  `json:"name"`
	Spec      serverless.WorkflowSpec `json:"spec"`
	// Functions holds each function that a flow calls, by name.
	Functions map[string]serverless.FunctionSpec `json:"functions"`
	// MustLoad names the functions without which a pod is not Ready, so that the pods before it go on serving.
	MustLoad []string `json:"mustLoad,omitempty"`
}

// Single returns a workflow that only calls one function. It and its flow have the function's name.
func Single(name string, function serverless.FunctionSpec) Bundle {
	return Bundle{
		Name:      name,
		Spec:      serverless.WorkflowSpec{Flows: []serverless.Flow{{Name: name, Function: name, Role: serverless.Orphan}}},
		Functions: map[string]serverless.FunctionSpec{name: function},
	}
}

// ProcessesPath is where a runtime pod serves its Processes.
const ProcessesPath = "/v1/processes"

// Processes is a runtime pod's report on its functions, sorted by name.
type Processes struct {
	Functions []serverless.FunctionProcesses `json:"functions"`
}
