# Scores what sensors publish below sensors/, such as {"room":"cellar","temperature":11.5}, and publishes the scores.
apiVersion: bitflow.com/v1
kind: BitflowSource
metadata:
  name: sensors
  labels: {mqtt-example: raw}
spec:
  url: "json+mqtt://mosquitto:1883/sensors/#"
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata:
  name: score-from-mqtt
spec:
  ingest:
    - {key: mqtt-example, value: raw}
  agent: true
  checkpoint:
    claimTemplate:
      spec: {resources: {requests: {storage: 100Mi}}}
  template:
    spec:
      containers:
        - {name: detect, image: bitflow-step, args: [detect, --out, "json+mqtt://mosquitto:1883/scored"]}
