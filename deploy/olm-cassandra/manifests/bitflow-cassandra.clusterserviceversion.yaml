# Generated from charts/bitflow by `make generate`. Do not edit.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    alm-examples: |
      [
        {
          "apiVersion": "k8ssandra.io/v1alpha1",
          "kind": "K8ssandraCluster",
          "metadata": {"name": "demo"},
          "spec": {"cassandra": {"datacenters": [{"name": "dc1", "size": 3}]}}
        }
      ]
    capabilities: Deep Insights
    categories: Database
    description: Runs Apache Cassandra
  labels:
    operatorframework.io/arch.amd64: supported
    operatorframework.io/arch.arm64: supported
    operatorframework.io/os.linux: supported
  name: bitflow-cassandra.v0.1.0
spec:
  customresourcedefinitions:
    owned:
    - description: CassandraDatacenter is one datacenter of a Cassandra cluster. Those
        with the same clusterName in a namespace form the cluster.
      displayName: CassandraDatacenter
      kind: CassandraDatacenter
      name: cassandradatacenters.cassandra.datastax.com
      version: v1beta1
    - description: CassandraBackup is one backup of a datacenter. Deleting it leaves
        the data in the bucket.
      displayName: CassandraBackup
      kind: CassandraBackup
      name: cassandrabackups.k8ssandra.io
      version: v1alpha1
    - description: CassandraRestore replaces the data of a datacenter with that of
        a backup, once.
      displayName: CassandraRestore
      kind: CassandraRestore
      name: cassandrarestores.k8ssandra.io
      version: v1alpha1
    - description: K8ssandraCluster is a Cassandra cluster, with its repairs, APIs,
        backups and monitoring.
      displayName: K8ssandraCluster
      kind: K8ssandraCluster
      name: k8ssandraclusters.k8ssandra.io
      version: v1alpha1
    - description: Reaper runs Cassandra Reaper, which repairs a cluster. It is alpha.
      displayName: Reaper
      kind: Reaper
      name: reapers.k8ssandra.io
      version: v1alpha1
    - description: Stargate runs the Stargate data APIs beside a datacenter of Cassandra
        4. It is alpha.
      displayName: Stargate
      kind: Stargate
      name: stargates.k8ssandra.io
      version: v1alpha1
  description: |
    One K8ssandraCluster gives a Cassandra cluster that is changed, scaled, upgraded and backed up while it serves.
  displayName: Bitflow for Cassandra
  install:
    spec:
      deployments:
      - label:
          app.kubernetes.io/component: datacenter-manager
          app.kubernetes.io/instance: bitflow
          app.kubernetes.io/name: bitflow
          app.kubernetes.io/version: 0.1.0
          bitflow.com/service: bitflow-datacenter-manager
        name: bitflow-datacenter-manager
        spec:
          minReadySeconds: 10
          replicas: 2
          selector:
            matchLabels:
              bitflow.com/service: bitflow-datacenter-manager
          strategy:
            rollingUpdate:
              maxSurge: 1
              maxUnavailable: 0
          template:
            metadata:
              annotations:
                bitflow.com/pod-image: bitflow.local/bitflow-cassandra-agent:0.1.0
              labels:
                app.kubernetes.io/component: datacenter-manager
                app.kubernetes.io/instance: bitflow
                app.kubernetes.io/name: bitflow
                app.kubernetes.io/version: 0.1.0
                bitflow.com/service: bitflow-datacenter-manager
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
                image: bitflow.local/bitflow-datacenter-manager:0.1.0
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
                name: datacenter-manager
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
              serviceAccountName: bitflow-datacenter-manager
              terminationGracePeriodSeconds: 30
              topologySpreadConstraints:
              - labelSelector:
                  matchLabels:
                    bitflow.com/service: bitflow-datacenter-manager
                matchLabelKeys:
                - pod-template-hash
                maxSkew: 1
                topologyKey: kubernetes.io/hostname
                whenUnsatisfiable: ScheduleAnyway
      - label:
          app.kubernetes.io/component: k8ssandra-manager
          app.kubernetes.io/instance: bitflow
          app.kubernetes.io/name: bitflow
          app.kubernetes.io/version: 0.1.0
          bitflow.com/service: bitflow-k8ssandra-manager
        name: bitflow-k8ssandra-manager
        spec:
          minReadySeconds: 10
          replicas: 2
          selector:
            matchLabels:
              bitflow.com/service: bitflow-k8ssandra-manager
          strategy:
            rollingUpdate:
              maxSurge: 1
              maxUnavailable: 0
          template:
            metadata:
              annotations:
                bitflow.com/pod-image: bitflow.local/bitflow-cassandra-agent:0.1.0
              labels:
                app.kubernetes.io/component: k8ssandra-manager
                app.kubernetes.io/instance: bitflow
                app.kubernetes.io/name: bitflow
                app.kubernetes.io/version: 0.1.0
                bitflow.com/service: bitflow-k8ssandra-manager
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
                image: bitflow.local/bitflow-k8ssandra-manager:0.1.0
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
                name: k8ssandra-manager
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
              serviceAccountName: bitflow-k8ssandra-manager
              terminationGracePeriodSeconds: 30
              topologySpreadConstraints:
              - labelSelector:
                  matchLabels:
                    bitflow.com/service: bitflow-k8ssandra-manager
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
          - bitflow-datacenter-manager
          resources:
          - leases
          verbs:
          - get
          - update
        - apiGroups:
          - cassandra.datastax.com
          resources:
          - cassandradatacenters
          verbs:
          - list
          - watch
        - apiGroups:
          - cassandra.datastax.com
          resources:
          - cassandradatacenters/status
          - cassandradatacenters/finalizers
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
          - pods
          - persistentvolumeclaims
          verbs:
          - list
          - watch
          - patch
          - delete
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
          - coordination.k8s.io
          resourceNames:
          - bitflow-cassandra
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
        serviceAccountName: bitflow-datacenter-manager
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
          - bitflow-k8ssandra-manager
          resources:
          - leases
          verbs:
          - get
          - update
        - apiGroups:
          - k8ssandra.io
          resources:
          - k8ssandraclusters
          - cassandrarestores
          verbs:
          - list
          - watch
        - apiGroups:
          - k8ssandra.io
          resources:
          - reapers
          - stargates
          - cassandrabackups
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
        - apiGroups:
          - k8ssandra.io
          resources:
          - k8ssandraclusters/status
          - reapers/status
          - stargates/status
          - cassandrabackups/status
          - cassandrarestores/status
          - k8ssandraclusters/finalizers
          - reapers/finalizers
          - stargates/finalizers
          - cassandrabackups/finalizers
          - cassandrarestores/finalizers
          verbs:
          - update
        - apiGroups:
          - cassandra.datastax.com
          resources:
          - cassandradatacenters
          verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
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
          - get
          - list
          - create
          - patch
          - delete
        - apiGroups:
          - ""
          resources:
          - pods
          - persistentvolumeclaims
          verbs:
          - list
        - apiGroups:
          - ""
          resources:
          - secrets
          verbs:
          - get
          - list
          - watch
          - create
          - update
          - delete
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
          - bitflow-cassandra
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
        serviceAccountName: bitflow-k8ssandra-manager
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
  - cassandra
  - database
  maturity: alpha
  minKubeVersion: 1.31.0
  provider:
    name: Bitflow
  version: 0.1.0
