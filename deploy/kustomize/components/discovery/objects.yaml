# Generated from charts/bitflow by `make generate`. Do not edit.
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: discovery
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-discovery
  name: bitflow-discovery
spec:
  minReadySeconds: 10
  replicas: 2
  selector:
    matchLabels:
      bitflow.com/service: bitflow-discovery
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/component: discovery
        app.kubernetes.io/instance: bitflow
        app.kubernetes.io/name: bitflow
        app.kubernetes.io/version: 0.1.0
        bitflow.com/service: bitflow-discovery
    spec:
      containers:
      - args:
        - -select=bitflow.com/installation=bitflow
        - -select=bitflow.com/installation-namespace=$(POD_NAMESPACE)
        - -gateway-service=bitflow-gateway
        - -service-accounts=bitflow-matcher,bitflow-scheduler,bitflow-pod-manager,bitflow-pipeline-manager,bitflow-coordinator,bitflow-gateway,bitflow-discovery,bitflow-workflow-manager,bitflow-history,bitflow-k8ssandra-manager,bitflow-datacenter-manager,bitflow-ndb-manager,bitflow-viewer,bitflow-collector,bitflow-cleanup,bitflow-invoker
        - -ownership=step
        - -tls-secret=bitflow-tls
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
        image: bitflow.local/bitflow-discovery:0.1.0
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
        name: discovery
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
      serviceAccountName: bitflow-discovery
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            bitflow.com/service: bitflow-discovery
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
    app.kubernetes.io/component: discovery
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-discovery
  name: bitflow-discovery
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
      bitflow.com/service: bitflow-discovery
  policyTypes:
  - Ingress
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/component: discovery
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-discovery
  name: bitflow-discovery
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      bitflow.com/service: bitflow-discovery
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: discovery
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-discovery
  name: bitflow-discovery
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
  - bitflow-discovery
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
  - ""
  resourceNames:
  - bitflow-config
  resources:
  - configmaps
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  - services
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - bitflow.com
  resources:
  - bitflow-sources
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - delete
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
    app.kubernetes.io/component: discovery
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-discovery
  name: bitflow-discovery
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bitflow-discovery
subjects:
- kind: ServiceAccount
  name: bitflow-discovery
  namespace: bitflow-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: discovery
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-discovery
  name: bitflow-discovery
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
    bitflow.com/service: bitflow-discovery
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/component: discovery
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-discovery
  name: bitflow-discovery
