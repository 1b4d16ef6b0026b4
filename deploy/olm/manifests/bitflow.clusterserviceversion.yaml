# Generated from charts/bitflow by `make generate`. Do not edit.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    alm-examples: |
      [
        {
          "apiVersion": "bitflow.com/v1",
          "kind": "BitflowSource",
          "metadata": {"name": "example", "labels": {"example": "raw"}},
          "spec": {"url": "tcp://collector.example:5010"}
        },
        {
          "apiVersion": "bitflow.com/v1",
          "kind": "BitflowStep",
          "metadata": {"name": "detect"},
          "spec": {
            "ingest": [{"key": "example", "value": "raw"}],
            "template": {"spec": {"containers": [{"name": "detect", "image": "bitflow.local/bitflow-step", "args": ["detect"]}]}}
          }
        }
      ]
    capabilities: Deep Insights
    categories: Monitoring,Streaming & Messaging
    description: Runs stream analysis beside its data
  labels:
    operatorframework.io/arch.amd64: supported
    operatorframework.io/arch.arm64: supported
    operatorframework.io/os.linux: supported
  name: bitflow.v0.1.0
spec:
  customresourcedefinitions:
    owned:
    - description: BitflowRegion is a part of a pipeline whose pods checkpoint together,
        and roll back together.
      displayName: BitflowRegion
      kind: BitflowRegion
      name: bitflow-regions.bitflow.com
      version: v1
    - description: 'BitflowSource is a stream of samples: a URL, and at least one
        label by which steps select it.'
      displayName: BitflowSource
      kind: BitflowSource
      name: bitflow-sources.bitflow.com
      version: v1
    - description: |-
        BitflowStep is an analysis: which sources it takes, the pod that analyses them, and the
        sources that this pod offers in turn.
      displayName: BitflowStep
      kind: BitflowStep
      name: bitflow-steps.bitflow.com
      version: v1
    - description: Function is a file of Go, Python or JavaScript with a handler,
        which workflows call by name.
      displayName: Function
      kind: Function
      name: functions.serverless.tass.io
      version: v1alpha1
    - description: |-
        WorkflowRuntime runs the Workflow of the same name. The operator makes it, and its spec is then
        the user's to change. It owns a Deployment and a Service.
      displayName: WorkflowRuntime
      kind: WorkflowRuntime
      name: workflowruntimes.serverless.tass.io
      version: v1alpha1
    - description: Workflow is a graph of flows, each of which calls a function of
        the same namespace.
      displayName: Workflow
      kind: Workflow
      name: workflows.serverless.tass.io
      version: v1alpha1
  description: |
    You declare sources (a URL and labels) and steps (selectors and a pod template). Bitflow keeps a pod for each match,
    turns each pod's outputs into new sources so that pipelines assemble themselves, and holds all analysis on a node
    within a share of that node.
  displayName: Bitflow
  install:
    spec:
      clusterPermissions:
      - rules:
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
        serviceAccountName: bitflow-gateway
      - rules:
        - apiGroups:
          - ""
          resources:
          - events
          verbs:
          - create
          - patch
        serviceAccountName: bitflow-pod-manager
      - rules:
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
        serviceAccountName: bitflow-scheduler
      - rules:
        - apiGroups:
          - ""
          resources:
          - nodes
          verbs:
          - list
        serviceAccountName: bitflow-viewer
      deployments:
      - label:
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
                      fieldPath: metadata.annotations['olm.targetNamespaces']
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
      - label:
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
                - -workflow-manager=bitflow-workflow-manager:9090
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
                      fieldPath: metadata.annotations['olm.targetNamespaces']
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
      - label:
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
                - -olm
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
                      fieldPath: metadata.annotations['olm.targetNamespaces']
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
      - label:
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
                      fieldPath: metadata.annotations['olm.targetNamespaces']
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
      - label:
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
                      fieldPath: metadata.annotations['olm.targetNamespaces']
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
      - label:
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
                      fieldPath: metadata.annotations['olm.targetNamespaces']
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
      - label:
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
                      fieldPath: metadata.annotations['olm.targetNamespaces']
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
      permissions:
      - rules:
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
        serviceAccountName: bitflow-coordinator
      - rules:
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
        serviceAccountName: bitflow-gateway
      - rules:
        - apiGroups:
          - serverless.tass.io
          resources:
          - workflows/invoke
          verbs:
          - create
        serviceAccountName: bitflow-invoker
      - rules:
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
        serviceAccountName: bitflow-matcher
      - rules:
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
        serviceAccountName: bitflow-pipeline-manager
      - rules:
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
        serviceAccountName: bitflow-pod-manager
      - rules:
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
        serviceAccountName: bitflow-scheduler
      - rules:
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
        serviceAccountName: bitflow-viewer
      - rules:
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
        serviceAccountName: bitflow-workflow-manager
      - rules:
        - apiGroups:
          - ""
          resources:
          - configmaps
          verbs:
          - create
        - apiGroups:
          - ""
          resourceNames:
          - bitflow-config
          resources:
          - configmaps
          verbs:
          - get
          - update
        - apiGroups:
          - ""
          resources:
          - secrets
          verbs:
          - create
        - apiGroups:
          - ""
          resourceNames:
          - bitflow-tls
          resources:
          - secrets
          verbs:
          - get
          - update
        serviceAccountName: bitflow-matcher
    strategy: deployment
  installModes:
  - supported: true
    type: OwnNamespace
  - supported: true
    type: SingleNamespace
  - supported: false
    type: MultiNamespace
  - supported: true
    type: AllNamespaces
  keywords:
  - stream processing
  - anomaly detection
  maturity: alpha
  minKubeVersion: 1.30.0
  provider:
    name: Bitflow
  version: 0.1.0
