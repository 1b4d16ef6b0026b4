# sample -> learn -> summarize. The last two checkpoint together, and roll back together.
apiVersion: bitflow.com/v1
kind: BitflowRegion
metadata:
  name: detection
spec:
  startStep: learn
  period: 5s
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata:
  name: sample
spec:
  type: singleton
  template:
    spec:
      containers:
        - {name: collect, image: bitflow-step, args: [collect, --out, "listen://:9000"]}
  outputs:
    - {name: metrics, url: "tcp://:9000", labels: {region-example: raw}}
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata:
  name: learn
spec:
  ingest:
    - {key: region-example, value: raw}
  followSource: true
  agent: true
  checkpoint:
    claimTemplate:
      spec: {resources: {requests: {storage: 100Mi}}}
  template:
    spec:
      containers:
        - {name: detect, image: bitflow-step, args: [detect, --out, "listen://:9000"]}
  outputs:
    - {name: scored, url: "tcp://:9000", labels: {region-example: scored}}
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata:
  name: summarize
spec:
  type: all-to-one
  ingest:
    - {key: region-example, value: scored}
  agent: true
  checkpoint:
    claimTemplate:
      spec: {resources: {requests: {storage: 100Mi}}}
  template:
    spec:
      containers:
        - {name: aggregate, image: bitflow-step, args: [aggregate, --window, 5s, --functions, "mean,sum"]}
