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
