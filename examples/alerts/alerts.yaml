# measure -> score -> alert. Each anomaly goes to a workflow, which grades it by its score and calls a webhook.
# Put your webhook's URL into WEBHOOK_URL below. Then, in this folder:
#
#   for name in describe escalate notify; do bitflowctl function create --name $name --env python --code $name.py; done
#   kubectl apply --filename alerts.yaml
#   bitflowctl logs alert
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata:
  name: measure
spec:
  type: singleton
  template:
    spec:
      containers:
        - {name: collect, image: bitflow-step, args: [collect, --out, "listen://:9000"]}
  outputs:
    - {name: metrics, url: "tcp://:9000", labels: {example: raw}}
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata:
  name: score
spec:
  ingest:
    - {key: example, value: raw}
  followSource: true
  template:
    spec:
      containers:
        - {name: detect, image: bitflow-step, args: [detect, --out, "listen://:9000"]}
  outputs:
    - {name: scored, url: "tcp://:9000", labels: {example: scored}}
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata:
  name: alert
spec:
  type: all-to-one
  ingest:
    - {key: example, value: scored}
  template:
    spec:
      containers:
        - {name: workflow, image: bitflow-step, args: [workflow, on-anomaly, --when, anomaly]}
---
apiVersion: serverless.tass.io/v1alpha1
kind: Workflow
metadata:
  name: on-anomaly
spec:
  env:
    WEBHOOK_URL: http://127.0.0.1:8000/alerts
  spec:
    - name: describe
      function: describe
      role: start
      statement: switch
      conditions:
        - name: root
          type: float
          target: $.score
          operator: ge
          comparison: 0.99
          destination:
            isTrue: {flows: [escalate]}
            isFalse: {flows: [notify]}
    - name: escalate
      function: escalate
      outputs: [notify]
    - name: notify
      function: notify
      role: end
