# Keeps every sample of the sources with the label type=node-metrics, which are those that node-exporter.yaml scrapes.
# Incidents need no such step: detect records them itself. docs/history-recording.md has the whole story.
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata: {name: node-history}
spec:
  type: all-to-one # one pod for all hosts
  ingest: [{key: type, value: node-metrics}]
  agent: true
  template:
    spec:
      containers: [{name: history, image: bitflow-step, args: [sink, --out, "history://"]}]
