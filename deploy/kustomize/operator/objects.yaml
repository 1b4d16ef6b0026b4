# Generated from charts/bitflow by `make generate`. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
  name: bitflow-editor.bitflow-system
rules:
- apiGroups:
  - bitflow.com
  resources:
  - bitflow-sources
  - bitflow-steps
  - bitflow-regions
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
  - bitflow.com
  resources:
  - bitflow-steps/scale
  verbs:
  - get
  - update
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: gateway
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-gateway
  name: bitflow-gateway.bitflow-system
rules:
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: pod-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-pod-manager
  name: bitflow-pod-manager.bitflow-system
rules:
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-scheduler
  name: bitflow-scheduler.bitflow-system
rules:
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - get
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
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: viewer
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-viewer
  name: bitflow-viewer-account.bitflow-system
rules:
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: bitflow-viewer.bitflow-system
rules:
- apiGroups:
  - bitflow.com
  resources:
  - bitflow-sources
  - bitflow-steps
  - bitflow-regions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - serverless.tass.io
  resources:
  - functions
  - workflows
  - workflowruntimes
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/component: gateway
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-gateway
  name: bitflow-gateway.bitflow-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: bitflow-gateway.bitflow-system
subjects:
- kind: ServiceAccount
  name: bitflow-gateway
  namespace: bitflow-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/component: pod-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-pod-manager
  name: bitflow-pod-manager.bitflow-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: bitflow-pod-manager.bitflow-system
subjects:
- kind: ServiceAccount
  name: bitflow-pod-manager
  namespace: bitflow-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-scheduler
  name: bitflow-scheduler.bitflow-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: bitflow-scheduler.bitflow-system
subjects:
- kind: ServiceAccount
  name: bitflow-scheduler
  namespace: bitflow-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/component: viewer
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-viewer
  name: bitflow-viewer-account.bitflow-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: bitflow-viewer-account.bitflow-system
subjects:
- kind: ServiceAccount
  name: bitflow-viewer
  namespace: bitflow-system
---
apiVersion: v1
data:
  scheduler: sourceAffinity,leastContainers
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/component: config
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-config
  name: bitflow-config
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-coordinator
  name: bitflow-coordinator
spec:
  minReadySeconds: 10
  replicas: 2
  selector:
    matchLabels:
      bitflow.com/service: bitflow-coordinator
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/component: coordinator
        app.kubernetes.io/instance: bitflow
        app.kubernetes.io/name: bitflow
        app.kubernetes.io/version: 0.1.0
        bitflow.com/service: bitflow-coordinator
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
        image: bitflow.local/bitflow-coordinator:0.1.0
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
        name: coordinator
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
      serviceAccountName: bitflow-coordinator
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            bitflow.com/service: bitflow-coordinator
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: gateway
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-gateway
  name: bitflow-gateway
spec:
  minReadySeconds: 10
  replicas: 2
  selector:
    matchLabels:
      bitflow.com/service: bitflow-gateway
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/component: gateway
        app.kubernetes.io/instance: bitflow
        app.kubernetes.io/name: bitflow
        app.kubernetes.io/version: 0.1.0
        bitflow.com/service: bitflow-gateway
    spec:
      containers:
      - args:
        - -select=bitflow.com/installation=bitflow
        - -select=bitflow.com/installation-namespace=$(POD_NAMESPACE)
        - -gateway-service=bitflow-gateway
        - -service-accounts=bitflow-matcher,bitflow-scheduler,bitflow-pod-manager,bitflow-pipeline-manager,bitflow-coordinator,bitflow-gateway,bitflow-discovery,bitflow-workflow-manager,bitflow-history,bitflow-k8ssandra-manager,bitflow-datacenter-manager,bitflow-ndb-manager,bitflow-viewer,bitflow-collector,bitflow-cleanup,bitflow-invoker
        - -ownership=step
        - -tls-secret=bitflow-tls
        - -stream-ranges=10.0.0.0/8,172.16.0.0/12,192.168.0.0/16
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
        image: bitflow.local/bitflow-gateway:0.1.0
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
        name: gateway
        ports:
        - containerPort: 9090
          name: grpc
        - containerPort: 8080
          name: metrics
        - containerPort: 8888
          name: http
        - containerPort: 8443
          name: https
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
      serviceAccountName: bitflow-gateway
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            bitflow.com/service: bitflow-gateway
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: matcher
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-matcher
  name: bitflow-matcher
spec:
  minReadySeconds: 10
  replicas: 2
  selector:
    matchLabels:
      bitflow.com/service: bitflow-matcher
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/component: matcher
        app.kubernetes.io/instance: bitflow
        app.kubernetes.io/name: bitflow
        app.kubernetes.io/version: 0.1.0
        bitflow.com/service: bitflow-matcher
    spec:
      containers:
      - args:
        - -select=bitflow.com/installation=bitflow
        - -select=bitflow.com/installation-namespace=$(POD_NAMESPACE)
        - -gateway-service=bitflow-gateway
        - -service-accounts=bitflow-matcher,bitflow-scheduler,bitflow-pod-manager,bitflow-pipeline-manager,bitflow-coordinator,bitflow-gateway,bitflow-discovery,bitflow-workflow-manager,bitflow-history,bitflow-k8ssandra-manager,bitflow-datacenter-manager,bitflow-ndb-manager,bitflow-viewer,bitflow-collector,bitflow-cleanup,bitflow-invoker
        - -ownership=step
        - -tls-secret=bitflow-tls
        - -tls-issue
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
        image: bitflow.local/bitflow-matcher:0.1.0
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
        name: matcher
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
      serviceAccountName: bitflow-matcher
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            bitflow.com/service: bitflow-matcher
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: pipeline-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-pipeline-manager
  name: bitflow-pipeline-manager
spec:
  minReadySeconds: 10
  replicas: 2
  selector:
    matchLabels:
      bitflow.com/service: bitflow-pipeline-manager
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/component: pipeline-manager
        app.kubernetes.io/instance: bitflow
        app.kubernetes.io/name: bitflow
        app.kubernetes.io/version: 0.1.0
        bitflow.com/service: bitflow-pipeline-manager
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
        image: bitflow.local/bitflow-pipeline-manager:0.1.0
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
        name: pipeline-manager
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
      serviceAccountName: bitflow-pipeline-manager
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            bitflow.com/service: bitflow-pipeline-manager
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: pod-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-pod-manager
  name: bitflow-pod-manager
spec:
  minReadySeconds: 10
  replicas: 2
  selector:
    matchLabels:
      bitflow.com/service: bitflow-pod-manager
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      annotations:
        bitflow.com/pod-image: bitflow.local/bitflow-pod-manager:0.1.0
      labels:
        app.kubernetes.io/component: pod-manager
        app.kubernetes.io/instance: bitflow
        app.kubernetes.io/name: bitflow
        app.kubernetes.io/version: 0.1.0
        bitflow.com/service: bitflow-pod-manager
    spec:
      containers:
      - args:
        - -select=bitflow.com/installation=bitflow
        - -select=bitflow.com/installation-namespace=$(POD_NAMESPACE)
        - -gateway-service=bitflow-gateway
        - -service-accounts=bitflow-matcher,bitflow-scheduler,bitflow-pod-manager,bitflow-pipeline-manager,bitflow-coordinator,bitflow-gateway,bitflow-discovery,bitflow-workflow-manager,bitflow-history,bitflow-k8ssandra-manager,bitflow-datacenter-manager,bitflow-ndb-manager,bitflow-viewer,bitflow-collector,bitflow-cleanup,bitflow-invoker
        - -ownership=step
        - -tls-secret=bitflow-tls
        - -own-image=$(POD_IMAGE)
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
        image: bitflow.local/bitflow-pod-manager:0.1.0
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
        name: pod-manager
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
      serviceAccountName: bitflow-pod-manager
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            bitflow.com/service: bitflow-pod-manager
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-scheduler
  name: bitflow-scheduler
spec:
  minReadySeconds: 10
  replicas: 2
  selector:
    matchLabels:
      bitflow.com/service: bitflow-scheduler
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/component: scheduler
        app.kubernetes.io/instance: bitflow
        app.kubernetes.io/name: bitflow
        app.kubernetes.io/version: 0.1.0
        bitflow.com/service: bitflow-scheduler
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
        image: bitflow.local/bitflow-scheduler:0.1.0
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
        name: scheduler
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
      serviceAccountName: bitflow-scheduler
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            bitflow.com/service: bitflow-scheduler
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
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/component: gateway
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-gateway
  name: bitflow-gateway
spec:
  ingress:
  - ports:
    - port: http
  - ports:
    - port: https
  - ports:
    - port: metrics
  podSelector:
    matchLabels:
      bitflow.com/service: bitflow-gateway
  policyTypes:
  - Ingress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/component: matcher
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-matcher
  name: bitflow-matcher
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
      bitflow.com/service: bitflow-matcher
  policyTypes:
  - Ingress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/component: pipeline-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-pipeline-manager
  name: bitflow-pipeline-manager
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
      bitflow.com/service: bitflow-pipeline-manager
  policyTypes:
  - Ingress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/component: pod-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-pod-manager
  name: bitflow-pod-manager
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
      bitflow.com/service: bitflow-pod-manager
  policyTypes:
  - Ingress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-scheduler
  name: bitflow-scheduler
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
      bitflow.com/service: bitflow-scheduler
  policyTypes:
  - Ingress
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-coordinator
  name: bitflow-coordinator
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      bitflow.com/service: bitflow-coordinator
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/component: gateway
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-gateway
  name: bitflow-gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      bitflow.com/service: bitflow-gateway
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/component: matcher
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-matcher
  name: bitflow-matcher
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      bitflow.com/service: bitflow-matcher
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/component: pipeline-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-pipeline-manager
  name: bitflow-pipeline-manager
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      bitflow.com/service: bitflow-pipeline-manager
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/component: pod-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-pod-manager
  name: bitflow-pod-manager
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      bitflow.com/service: bitflow-pod-manager
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-scheduler
  name: bitflow-scheduler
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      bitflow.com/service: bitflow-scheduler
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: connect
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-connect
  name: bitflow-connect
rules:
- apiGroups:
  - ""
  resources:
  - services
  - pods
  verbs:
  - get
  - list
- apiGroups:
  - ""
  resources:
  - pods/portforward
  verbs:
  - get
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-coordinator
  name: bitflow-coordinator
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
  - bitflow-coordinator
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
  - bitflow.com
  resources:
  - bitflow-regions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - bitflow.com
  resources:
  - bitflow-regions/status
  verbs:
  - update
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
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
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: gateway
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-gateway
  name: bitflow-gateway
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
  - bitflow-gateway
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
  - k8ssandra.io
  resources:
  - k8ssandraclusters
  - cassandrabackups
  - cassandrarestores
  verbs:
  - list
  - watch
- apiGroups:
  - cassandra.datastax.com
  resources:
  - cassandradatacenters
  verbs:
  - list
  - watch
- apiGroups:
  - mysql.oracle.com
  resources:
  - ndbs
  - ndbbackups
  - ndbrestores
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: matcher
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-matcher
  name: bitflow-matcher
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
  - bitflow-matcher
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
  - bitflow-tls
  resources:
  - secrets
  verbs:
  - update
- apiGroups:
  - bitflow.com
  resources:
  - bitflow-sources
  - bitflow-steps
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - bitflow.com
  resources:
  - bitflow-sources/status
  verbs:
  - update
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
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: pipeline-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-pipeline-manager
  name: bitflow-pipeline-manager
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
  - bitflow-pipeline-manager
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
  resources:
  - pods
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
  - bitflow.com
  resources:
  - bitflow-steps/finalizers
  verbs:
  - update
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: pod-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-pod-manager
  name: bitflow-pod-manager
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
  - bitflow-pod-manager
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
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods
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
  - pods/status
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - pods/log
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  - configmaps
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - bitflow.com
  resources:
  - bitflow-steps
  verbs:
  - get
- apiGroups:
  - bitflow.com
  resources:
  - bitflow-steps/status
  verbs:
  - patch
- apiGroups:
  - bitflow.com
  resources:
  - bitflow-steps/finalizers
  verbs:
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-scheduler
  name: bitflow-scheduler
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
  - bitflow-scheduler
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
  - limitranges
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods/resize
  verbs:
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: viewer
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-viewer
  name: bitflow-viewer-account
rules:
- apiGroups:
  - bitflow.com
  resources:
  - bitflow-sources
  - bitflow-steps
  - bitflow-regions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - serverless.tass.io
  resources:
  - functions
  - workflows
  - workflowruntimes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - k8ssandra.io
  resources:
  - k8ssandraclusters
  - cassandrabackups
  - cassandrarestores
  verbs:
  - list
- apiGroups:
  - cassandra.datastax.com
  resources:
  - cassandradatacenters
  verbs:
  - list
- apiGroups:
  - mysql.oracle.com
  resources:
  - ndbs
  - ndbbackups
  - ndbrestores
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: viewer-token
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-viewer-token
  name: bitflow-viewer-token
rules:
- apiGroups:
  - ""
  resourceNames:
  - bitflow-viewer
  resources:
  - serviceaccounts/token
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-coordinator
  name: bitflow-coordinator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bitflow-coordinator
subjects:
- kind: ServiceAccount
  name: bitflow-coordinator
  namespace: bitflow-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: gateway
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-gateway
  name: bitflow-gateway
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bitflow-gateway
subjects:
- kind: ServiceAccount
  name: bitflow-gateway
  namespace: bitflow-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: matcher
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-matcher
  name: bitflow-matcher
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bitflow-matcher
subjects:
- kind: ServiceAccount
  name: bitflow-matcher
  namespace: bitflow-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: pipeline-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-pipeline-manager
  name: bitflow-pipeline-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bitflow-pipeline-manager
subjects:
- kind: ServiceAccount
  name: bitflow-pipeline-manager
  namespace: bitflow-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: pod-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-pod-manager
  name: bitflow-pod-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bitflow-pod-manager
subjects:
- kind: ServiceAccount
  name: bitflow-pod-manager
  namespace: bitflow-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-scheduler
  name: bitflow-scheduler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bitflow-scheduler
subjects:
- kind: ServiceAccount
  name: bitflow-scheduler
  namespace: bitflow-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: viewer
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-viewer
  name: bitflow-viewer-account
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bitflow-viewer-account
subjects:
- kind: ServiceAccount
  name: bitflow-viewer
  namespace: bitflow-system
---
apiVersion: v1
kind: Secret
metadata:
  labels:
    app.kubernetes.io/component: tls
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-tls
  name: bitflow-tls
type: Opaque
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-coordinator
  name: bitflow-coordinator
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
    bitflow.com/service: bitflow-coordinator
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: gateway
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-gateway
  name: bitflow-gateway
spec:
  ports:
  - appProtocol: http
    name: http
    port: 8888
    targetPort: http
  - appProtocol: tls
    name: https
    port: 8443
    targetPort: https
  - appProtocol: http
    name: metrics
    port: 8080
    targetPort: metrics
  selector:
    bitflow.com/service: bitflow-gateway
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: matcher
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-matcher
  name: bitflow-matcher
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
    bitflow.com/service: bitflow-matcher
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: pipeline-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-pipeline-manager
  name: bitflow-pipeline-manager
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
    bitflow.com/service: bitflow-pipeline-manager
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: pod-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-pod-manager
  name: bitflow-pod-manager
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
    bitflow.com/service: bitflow-pod-manager
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-scheduler
  name: bitflow-scheduler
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
    bitflow.com/service: bitflow-scheduler
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-coordinator
  name: bitflow-coordinator
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/component: gateway
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-gateway
  name: bitflow-gateway
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/component: matcher
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-matcher
  name: bitflow-matcher
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/component: pipeline-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-pipeline-manager
  name: bitflow-pipeline-manager
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/component: pod-manager
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-pod-manager
  name: bitflow-pod-manager
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/component: scheduler
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-scheduler
  name: bitflow-scheduler
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/component: viewer
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-viewer
  name: bitflow-viewer
