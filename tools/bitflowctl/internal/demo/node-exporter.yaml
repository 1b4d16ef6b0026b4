# Alerts for every node_exporter: scrape -> detect -> Alertmanager. Put your Alertmanager into the last line. Then give each
# exporter a BitflowSource with its URL and the labels type=node-exporter and host=NAME. docs/alerts.md has the whole story.
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata: {name: node-scrape}
spec:
  ingest: [{key: type, value: node-exporter}]
  followSource: true # the exporter may move
  agent: true
  outputs: [{name: metrics, url: "tcp://:9000", labels: {type: node-metrics}}]
  template:
    spec:
      containers:
        - {name: scrape, image: bitflow-step, args: [scrape, --interval, 15s, --rates, --source-tags, "host,bitflow-nodename", --out, "listen://:9000"]}
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata: {name: node-detect}
spec:
  ingest: [{key: type, value: node-metrics}]
  followSource: true
  agent: true
  checkpoint: {claimTemplate: {spec: {resources: {requests: {storage: 1Gi}}}}} # the model outlives the pod
  outputs: [{name: incidents, url: "tcp://:9000", labels: {type: node-incidents}}]
  template:
    spec:
      containers: [{name: detect, image: bitflow-step, args: [detect, --preset, node, --emit, incidents, --out, "listen://:9000"]}]
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata: {name: node-alert}
spec:
  type: all-to-one # one pod for all hosts
  ingest: [{key: type, value: node-incidents}]
  agent: true
  checkpoint: {claimTemplate: {spec: {resources: {requests: {storage: 1Gi}}}}} # so do alerts that are yet to be delivered
  template:
    spec:
      containers: [{name: sink, image: bitflow-step, args: [sink, --out, "alertmanager://alertmanager-operated.monitoring:9093"]}]
