# Generated from charts/bitflow by `make generate`. Do not edit.
apiVersion: batch/v1
kind: Job
metadata:
  labels:
    app.kubernetes.io/component: cleanup
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-cleanup
  name: bitflow-cleanup
spec:
  backoffLimit: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/component: cleanup
        app.kubernetes.io/instance: bitflow
        app.kubernetes.io/name: bitflow
        app.kubernetes.io/version: 0.1.0
        bitflow.com/service: bitflow-cleanup
        sidecar.istio.io/inject: "false"
    spec:
      containers:
      - args:
        - cleanup
        env:
        - name: OPERATOR_NAME
          value: bitflow
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: WATCH_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        image: bitflow.local/bitflow-hook:0.1.0
        imagePullPolicy: IfNotPresent
        name: cleanup
        resources:
          limits:
            memory: 256Mi
          requests:
            cpu: 10m
            memory: 32Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
      enableServiceLinks: false
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: bitflow-cleanup
  ttlSecondsAfterFinished: 86400
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: cleanup
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-cleanup
  name: bitflow-cleanup
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
- apiGroups:
  - ""
  resourceNames:
  - bitflow-test
  resources:
  - pods
  verbs:
  - delete
- apiGroups:
  - coordination.k8s.io
  resourceNames:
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
  resources:
  - leases
  verbs:
  - delete
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
  - delete
- apiGroups:
  - bitflow.com
  resources:
  - bitflow-sources
  verbs:
  - list
  - delete
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - list
  - delete
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - list
  - delete
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - bitflow-installation
  resources:
  - leases
  verbs:
  - list
  - delete
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - bitflow-cassandra
  resources:
  - leases
  verbs:
  - list
  - delete
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - bitflow-ndb
  resources:
  - leases
  verbs:
  - list
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: cleanup
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-cleanup
  name: bitflow-cleanup
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bitflow-cleanup
subjects:
- kind: ServiceAccount
  name: bitflow-cleanup
  namespace: bitflow-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/component: cleanup
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-cleanup
  name: bitflow-cleanup
