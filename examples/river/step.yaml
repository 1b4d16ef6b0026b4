# Scores each node's CPU use with a river model. Build the image from the Dockerfile beside this file.
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata: {name: river}
spec:
  ingest: [{key: collector, value: bitflow}]
  followSource: true
  agent: true
  checkpoint: {claimTemplate: {spec: {resources: {requests: {storage: 1Gi}}}}} # the model outlives the pod
  outputs: [{name: scored, url: "tcp://:9000", labels: {example: river}}]
  template:
    spec:
      containers:
        - {name: score, image: bitflow-river, command: [python3, score.py, --target, cpu_percent, --out, "listen://:9000"]}
