# measure -> JetStream -> score. The stream must exist: nats stream add METRICS --subjects 'metrics.>' --max-age 24h --defaults
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata:
  name: measure-to-nats
spec:
  type: singleton
  template:
    spec:
      containers:
        - {name: collect, image: bitflow-step, args: [collect, --out, "nats://nats:4222/metrics.raw?stream=METRICS"]}
  outputs:
    - {name: metrics, url: "nats://nats:4222/metrics.raw?stream=METRICS", labels: {nats-example: raw}}
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata:
  name: score-from-nats
spec:
  ingest:
    - {key: nats-example, value: raw}
  agent: true
  checkpoint:
    claimTemplate:
      spec: {resources: {requests: {storage: 100Mi}}}
  template:
    spec:
      containers:
        - {name: detect, image: bitflow-step, args: [detect, --out, "json+nats://nats:4222/metrics.scored?stream=METRICS"]}
