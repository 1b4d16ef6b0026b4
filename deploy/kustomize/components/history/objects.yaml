# Generated from charts/bitflow by `make generate`. Do not edit.
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: history
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-history
  name: bitflow-history
spec:
  minReadySeconds: 10
  replicas: 1
  selector:
    matchLabels:
      bitflow.com/service: bitflow-history
  strategy:
    type: Recreate
  template:
    metadata:
      labels:
        app.kubernetes.io/component: history
        app.kubernetes.io/instance: bitflow
        app.kubernetes.io/name: bitflow
        app.kubernetes.io/version: 0.1.0
        bitflow.com/service: bitflow-history
    spec:
      containers:
      - args:
        - -tls-secret=bitflow-tls
        - -dir=/history
        - -incident-retention=90d
        - -retention=7d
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
        image: bitflow.local/bitflow-history:0.1.0
        imagePullPolicy: IfNotPresent
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: metrics
          periodSeconds: 10
          timeoutSeconds: 5
        name: history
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
        volumeMounts:
        - mountPath: /history
          name: history
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: bitflow-history
      terminationGracePeriodSeconds: 20
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            bitflow.com/service: bitflow-history
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - name: history
        persistentVolumeClaim:
          claimName: bitflow-history
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/component: history
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-history
  name: bitflow-history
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
      bitflow.com/service: bitflow-history
  policyTypes:
  - Ingress
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  annotations:
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/component: history
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-history
  name: bitflow-history
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 10Gi
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/component: history
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-history
  name: bitflow-history
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      bitflow.com/service: bitflow-history
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: history
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-history
  name: bitflow-history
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
  - bitflow-history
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: history
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-history
  name: bitflow-history
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bitflow-history
subjects:
- kind: ServiceAccount
  name: bitflow-history
  namespace: bitflow-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: history
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-history
  name: bitflow-history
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
    bitflow.com/service: bitflow-history
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/component: history
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-history
  name: bitflow-history
