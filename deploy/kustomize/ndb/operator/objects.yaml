# Generated from charts/bitflow by `make generate`. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
  name: bitflow-ndb-editor.bitflow-system
rules:
- apiGroups:
  - mysql.oracle.com
  resources:
  - ndbbackups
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
  - mysql.oracle.com
  resources:
  - ndbrestores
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
  - mysql.oracle.com
  resources:
  - ndbs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: bitflow-ndb-viewer.bitflow-system
rules:
- apiGroups:
  - mysql.oracle.com
  resources:
  - ndbbackups
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - mysql.oracle.com
  resources:
  - ndbrestores
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - mysql.oracle.com
  resources:
  - ndbs
  verbs:
  - get
  - list
  - watch
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: ndb-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-ndb-manager
  name: bitflow-ndb-manager
spec:
  minReadySeconds: 10
  replicas: 2
  selector:
    matchLabels:
      bitflow.com/service: bitflow-ndb-manager
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      annotations:
        bitflow.com/pod-image: bitflow.local/bitflow-ndb-agent:0.1.0
      labels:
        app.kubernetes.io/component: ndb-manager
        app.kubernetes.io/instance: bitflow
        app.kubernetes.io/name: bitflow
        app.kubernetes.io/version: 0.1.0
        bitflow.com/service: bitflow-ndb-manager
    spec:
      containers:
      - args:
        - -grpc-listen=127.0.0.1:9090
        - -agent-image=$(POD_IMAGE)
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
        image: bitflow.local/bitflow-ndb-manager:0.1.0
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
        name: ndb-manager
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
      serviceAccountName: bitflow-ndb-manager
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            bitflow.com/service: bitflow-ndb-manager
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
    app.kubernetes.io/component: ndb-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-ndb-manager
  name: bitflow-ndb-manager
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
      bitflow.com/service: bitflow-ndb-manager
  policyTypes:
  - Ingress
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/component: ndb-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-ndb-manager
  name: bitflow-ndb-manager
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      bitflow.com/service: bitflow-ndb-manager
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: ndb-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-ndb-manager
  name: bitflow-ndb-manager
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
  - bitflow-ndb-manager
  resources:
  - leases
  verbs:
  - get
  - update
- apiGroups:
  - mysql.oracle.com
  resources:
  - ndbs
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - mysql.oracle.com
  resources:
  - ndbbackups
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - mysql.oracle.com
  resources:
  - ndbrestores
  verbs:
  - list
  - watch
- apiGroups:
  - mysql.oracle.com
  resources:
  - ndbs/status
  - ndbbackups/status
  - ndbrestores/status
  - ndbs/finalizers
  - ndbbackups/finalizers
  - ndbrestores/finalizers
  verbs:
  - update
- apiGroups:
  - apps
  resources:
  - statefulsets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - get
  - list
  - watch
  - create
  - patch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
  - create
  - delete
- apiGroups:
  - ""
  resources:
  - services
  - configmaps
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
  - watch
  - delete
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
  - create
- apiGroups:
  - monitoring.coreos.com
  resources:
  - servicemonitors
  - prometheusrules
  verbs:
  - get
  - list
  - create
  - patch
  - delete
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - bitflow-ndb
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
    app.kubernetes.io/component: ndb-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-ndb-manager
  name: bitflow-ndb-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bitflow-ndb-manager
subjects:
- kind: ServiceAccount
  name: bitflow-ndb-manager
  namespace: bitflow-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: ndb-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-ndb-manager
  name: bitflow-ndb-manager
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
    bitflow.com/service: bitflow-ndb-manager
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/component: ndb-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-ndb-manager
  name: bitflow-ndb-manager
