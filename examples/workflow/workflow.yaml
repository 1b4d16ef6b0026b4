# Three functions, one in each language, that tell whether a series has a spike. In this folder:
#
#   bitflowctl function create --name summarize --env golang --code summarize.go
#   bitflowctl function create --name rate --env python --code rate.py
#   bitflowctl function create --name describe --env javascript --code describe.js
#   kubectl apply --filename workflow.yaml
#   kubectl wait workflow/spikes --for=condition=Ready --timeout=5m
#   bitflowctl workflow invoke spikes --data '{"values": [1, 1, 1, 9]}'
apiVersion: serverless.tass.io/v1alpha1
kind: Workflow
metadata:
  name: spikes
spec:
  spec:
    - name: summarize
      function: summarize
      role: start
      outputs: [rate]
    - name: rate
      function: rate
      statement: switch
      conditions:
        - name: root
          type: float
          target: $.ratio
          operator: gt
          comparison: 2
          destination:
            isTrue: {flows: [describe]}
    - name: describe
      function: describe
      role: end
