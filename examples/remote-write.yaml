# Alerts and anomaly scores for the node_exporters that a Prometheus already scrapes. Put your Alertmanager and your
# Prometheus into the two steps that name them, and add this to prometheus.yaml. docs/push.md has the whole story.
#
#   remote_write:
#     - url: http://pushed.NAMESPACE:9201/api/v1/write
#       write_relabel_configs: [{source_labels: [__name__], regex: "(node|scrape)_.*", action: keep}]
apiVersion: v1
kind: Service
metadata: {name: pushed}
spec:
  selector: {app: pushed}
  ports: [{port: 9201}]
---
apiVersion: bitflow.com/v1
kind: BitflowSource
metadata: {name: pushed, labels: {type: remote-write}}
spec: {url: "remote-write://:9201?rates=true"}
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata: {name: pushed-receive}
spec:
  ingest: [{key: type, value: remote-write}]
  outputs: [{name: metrics, url: "tcp://:9000", labels: {type: pushed-metrics}}]
  template:
    metadata: {labels: {app: pushed}}
    spec:
      containers: [{name: receive, image: bitflow-step, args: [merge, --out, "listen://:9000"]}]
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata: {name: pushed-detect}
spec:
  ingest: [{key: type, value: pushed-metrics}]
  followSource: true
  outputs: [{name: incidents, url: "tcp://:9000", labels: {type: pushed-incidents}}]
  template:
    spec:
      containers: [{name: detect, image: bitflow-step, args: [detect, --preset, node, --emit, incidents, --out, "listen://:9000"]}]
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata: {name: pushed-alert}
spec:
  ingest: [{key: type, value: pushed-incidents}]
  followSource: true
  template:
    spec:
      containers: [{name: sink, image: bitflow-step, args: [sink, --out, "alertmanager://alertmanager-operated.monitoring:9093"]}]
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata: {name: pushed-score}
spec:
  ingest: [{key: type, value: pushed-metrics}]
  followSource: true
  outputs: [{name: scores, url: "tcp://:9000", labels: {type: pushed-scores}}]
  template:
    spec:
      containers: [{name: detect, image: bitflow-step, args: [detect, --preset, node, --out, "listen://:9000"]}]
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata: {name: pushed-return}
spec:
  ingest: [{key: type, value: pushed-scores}]
  followSource: true
  template:
    spec:
      containers:
        - name: transform # only the scores: Prometheus has the other series already
          image: bitflow-step
          args: [transform, --only, anomaly_score, --out, "remote-write://prometheus-operated.monitoring:9090"]
