# detect -> hourly on every collector. Their pods checkpoint together, and roll back together.
apiVersion: bitflow.com/v1
kind: BitflowRegion
metadata:
  name: detection
spec:
  startStep: detect
  period: 10s
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata:
  name: detect
spec:
  ingest:
    - {key: collector, value: bitflow}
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
    - {name: scored, url: "tcp://:9000", labels: {type: scored}}
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata:
  name: hourly
spec:
  type: all-to-one
  ingest:
    - {key: type, value: scored}
  agent: true
  checkpoint:
    claimTemplate:
      spec: {resources: {requests: {storage: 100Mi}}}
  template:
    spec:
      containers:
        - {name: hourly, image: bitflow-step, args: [aggregate, --window, 1h, --functions, "mean,sum"]}
