# Scores the line protocol that Telegraf writes to the topic telegraf, and writes JSON to the topic scored.
apiVersion: bitflow.com/v1
kind: BitflowSource
metadata:
  name: telegraf
  labels: {kafka-example: raw}
spec:
  url: influx+kafka://kafka:9092/telegraf?group=bitflow
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata:
  name: score-from-kafka
spec:
  ingest:
    - {key: kafka-example, value: raw}
  agent: true
  checkpoint:
    claimTemplate:
      spec: {resources: {requests: {storage: 100Mi}}}
  template:
    spec:
      containers:
        - {name: detect, image: bitflow-step, args: [detect, --out, "json+kafka://kafka:9092/scored"]}
