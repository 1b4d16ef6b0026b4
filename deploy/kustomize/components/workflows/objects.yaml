# Generated from charts/bitflow by `make generate`. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
  name: bitflow-workflow-editor.bitflow-system
rules:
- apiGroups:
  - serverless.tass.io
  resources:
  - functions
  - workflows
  - workflowruntimes
  - workflowruntimes/scale
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - serverless.tass.io
  resources:
  - workflows/invoke
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
  - create
  - patch
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: workflow-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-workflow-manager
  name: bitflow-workflow-manager
spec:
  minReadySeconds: 10
  replicas: 2
  selector:
    matchLabels:
      bitflow.com/service: bitflow-workflow-manager
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      annotations:
        bitflow.com/pod-image: bitflow.local/bitflow-workflow-runtime:0.1.0
      labels:
        app.kubernetes.io/component: workflow-manager
        app.kubernetes.io/instance: bitflow
        app.kubernetes.io/name: bitflow
        app.kubernetes.io/version: 0.1.0
        bitflow.com/service: bitflow-workflow-manager
    spec:
      containers:
      - args:
        - -tls-secret=bitflow-tls
        - -runtime-image=$(POD_IMAGE)
        - -runtime-pod={"imagePullPolicy":"IfNotPresent"}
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
        - name: CONFIG_MAP
          value: bitflow-config
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_IMAGE
          valueFrom:
            fieldRef:
              fieldPath: metadata.annotations['bitflow.com/pod-image']
        image: bitflow.local/bitflow-workflow-manager:0.1.0
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            sleep:
              seconds: 10
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: metrics
          periodSeconds: 10
          timeoutSeconds: 5
        name: workflow-manager
        ports:
        - containerPort: 9090
          name: grpc
        - containerPort: 8080
          name: metrics
        readinessProbe:
          failureThreshold: 5
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 5
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 25m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: bitflow-workflow-manager
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            bitflow.com/service: bitflow-workflow-manager
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/component: workflow-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-workflow-manager
  name: bitflow-workflow-manager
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
      bitflow.com/service: bitflow-workflow-manager
  policyTypes:
  - Ingress
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/component: workflow-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-workflow-manager
  name: bitflow-workflow-manager
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      bitflow.com/service: bitflow-workflow-manager
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: invoker
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-invoker
  name: bitflow-invoker
rules:
- apiGroups:
  - serverless.tass.io
  resources:
  - workflows/invoke
  verbs:
  - create
---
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: workflow-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-workflow-manager
  name: bitflow-workflow-manager
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - bitflow-workflow-manager
  resources:
  - leases
  verbs:
  - get
  - update
- apiGroups:
  - ""
  resourceNames:
  - bitflow-tls
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - serverless.tass.io
  resources:
  - functions
  - workflows
  verbs:
  - list
  - watch
- apiGroups:
  - serverless.tass.io
  resources:
  - workflowruntimes
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - serverless.tass.io
  resources:
  - functions/status
  - workflows/status
  - workflowruntimes/status
  - workflows/finalizers
  - workflowruntimes/finalizers
  verbs:
  - update
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - get
  - list
  - watch
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - get
  - list
  - watch
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - list
  - watch
  - delete
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
  - watch
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - bitflow-installation
  resources:
  - leases
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: invoker
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-invoker
  name: bitflow-invoker
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bitflow-invoker
subjects:
- kind: ServiceAccount
  name: bitflow-invoker
  namespace: bitflow-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: workflow-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-workflow-manager
  name: bitflow-workflow-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bitflow-workflow-manager
subjects:
- kind: ServiceAccount
  name: bitflow-workflow-manager
  namespace: bitflow-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: workflow-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-workflow-manager
  name: bitflow-workflow-manager
spec:
  clusterIP: None
  ports:
  - appProtocol: tls
    name: grpc
    port: 9090
    targetPort: grpc
  - appProtocol: http
    name: metrics
    port: 8080
    targetPort: metrics
  publishNotReadyAddresses: true
  selector:
    bitflow.com/service: bitflow-workflow-manager
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/component: invoker
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-invoker
  name: bitflow-invoker
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/component: workflow-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-workflow-manager
  name: bitflow-workflow-manager
