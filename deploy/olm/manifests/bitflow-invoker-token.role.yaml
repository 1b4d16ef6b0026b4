# Generated from charts/bitflow by `make generate`. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: invoker-token
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-invoker-token
  name: bitflow-invoker-token
rules:
- apiGroups:
  - ""
  resourceNames:
  - bitflow-invoker
  resources:
  - serviceaccounts/token
  verbs:
  - create
