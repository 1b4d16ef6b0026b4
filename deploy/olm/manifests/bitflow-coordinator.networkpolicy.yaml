# Generated from charts/bitflow by `make generate`. Do not edit.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-coordinator
  name: bitflow-coordinator
spec:
  ingress:
  - ports:
    - port: metrics
  - from:
    - podSelector:
        matchExpressions:
        - key: bitflow.com/service
          operator: In
          values:
          - bitflow-matcher
          - bitflow-scheduler
          - bitflow-pod-manager
          - bitflow-pipeline-manager
          - bitflow-coordinator
          - bitflow-gateway
          - bitflow-discovery
          - bitflow-workflow-manager
          - bitflow-history
          - bitflow-k8ssandra-manager
          - bitflow-datacenter-manager
          - bitflow-ndb-manager
    ports:
    - port: grpc
  podSelector:
    matchLabels:
      bitflow.com/service: bitflow-coordinator
  policyTypes:
  - Ingress
