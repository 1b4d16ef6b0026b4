# A pod for each raw source. With --record, each step also keeps what it reads in the history.
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata:
  name: detect
spec:
  ingest:
    - {key: demo, value: raw}
  followSource: true
  agent: true
  template:
    spec:
      containers:
        - {name: detect, image: bitflow-step, args: [detect, --record, --out, "listen://:9000"]}
  outputs:
    - {name: scored, url: "tcp://:9000", labels: {demo: scored}}
---
# One pod for all that detect puts out.
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata:
  name: merge
spec:
  type: all-to-one
  ingest:
    - {key: demo, value: scored}
  agent: true
  template:
    spec:
      containers:
        - {name: merge, image: bitflow-step, args: [merge, --record, --out, "listen://:9000"]}
  outputs:
    - {name: merged, url: "tcp://:9000", labels: {demo: merged}}
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata:
  name: sink
spec:
  ingest:
    - {key: demo, value: merged}
  followSource: true
  agent: true
  template:
    spec:
      containers:
        - name: sink
          image: bitflow-step
          args: [sink, --record, --out, "file:///results/scored.csv"]
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          hostPath: {path: "", type: DirectoryOrCreate} # the demo fills in its folder
