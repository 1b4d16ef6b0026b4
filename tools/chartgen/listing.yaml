apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  labels:
    operatorframework.io/os.linux: supported
    operatorframework.io/arch.amd64: supported
    operatorframework.io/arch.arm64: supported
  annotations:
    capabilities: Deep Insights
    categories: Monitoring,Streaming & Messaging
    description: Runs stream analysis beside its data
    alm-examples: |
      [
        {
          "apiVersion": "bitflow.com/v1",
          "kind": "BitflowSource",
          "metadata": {"name": "example", "labels": {"example": "raw"}},
          "spec": {"url": "tcp://collector.example:5010"}
        },
        {
          "apiVersion": "bitflow.com/v1",
          "kind": "BitflowStep",
          "metadata": {"name": "detect"},
          "spec": {
            "ingest": [{"key": "example", "value": "raw"}],
            "template": {"spec": {"containers": [{"name": "detect", "image": "bitflow.local/bitflow-step", "args": ["detect"]}]}}
          }
        }
      ]
spec:
  displayName: Bitflow
  description: |
    You declare sources (a URL and labels) and steps (selectors and a pod template). Bitflow keeps a pod for each match,
    turns each pod's outputs into new sources so that pipelines assemble themselves, and holds all analysis on a node
    within a share of that node.
  keywords: [stream processing, anomaly detection]
  provider: {name: Bitflow}
  maturity: alpha
  minKubeVersion: 1.30.0
  installModes:
    - {type: OwnNamespace, supported: true}
    - {type: SingleNamespace, supported: true}
    - {type: MultiNamespace, supported: false}
    - {type: AllNamespaces, supported: true}
  customresourcedefinitions:
    owned:
      - name: bitflow-sources.bitflow.com
        version: v1
        kind: BitflowSource
        displayName: Source
        description: A stream of samples, by its URL and labels
      - name: bitflow-steps.bitflow.com
        version: v1
        kind: BitflowStep
        displayName: Step
        description: A pod template, and the sources to run it for
      - name: bitflow-regions.bitflow.com
        version: v1
        kind: BitflowRegion
        displayName: Region
        description: Steps that checkpoint and roll back together
      - name: functions.serverless.tass.io
        version: v1alpha1
        kind: Function
        displayName: Function
        description: A file of Go, Python or JavaScript with a handler
      - name: workflows.serverless.tass.io
        version: v1alpha1
        kind: Workflow
        displayName: Workflow
        description: A graph of calls to functions
      - name: workflowruntimes.serverless.tass.io
        version: v1alpha1
        kind: WorkflowRuntime
        displayName: Workflow runtime
        description: The number and size of the pods of a workflow
