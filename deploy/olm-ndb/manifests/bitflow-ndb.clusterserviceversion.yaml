# Generated from charts/bitflow by `make generate`. Do not edit.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    alm-examples: |
      [
        {
          "apiVersion": "mysql.oracle.com/v1alpha1",
          "kind": "Ndb",
          "metadata": {"name": "demo"},
          "spec": {"ndbd": {"nodes": 2}, "mysqld": {"replicas": 2}}
        },
        {
          "apiVersion": "mysql.oracle.com/v1alpha1",
          "kind": "NdbBackup",
          "metadata": {"name": "first"},
          "spec": {"cluster": "demo"}
        },
        {
          "apiVersion": "mysql.oracle.com/v1alpha1",
          "kind": "NdbRestore",
          "metadata": {"name": "first"},
          "spec": {"backup": "first", "cluster": "demo"}
        }
      ]
    capabilities: Deep Insights
    categories: Database
    description: Runs MySQL NDB Cluster
  labels:
    operatorframework.io/arch.amd64: supported
    operatorframework.io/arch.arm64: supported
    operatorframework.io/os.linux: supported
  name: bitflow-ndb.v0.1.0
spec:
  customresourcedefinitions:
    owned:
    - description: NdbBackup is one native backup of a cluster. Deleting it leaves
        the data in the bucket.
      displayName: NdbBackup
      kind: NdbBackup
      name: ndbbackups.mysql.oracle.com
      version: v1alpha1
    - description: NdbRestore fills a cluster that has no NDB table from a backup,
        once.
      displayName: NdbRestore
      kind: NdbRestore
      name: ndbrestores.mysql.oracle.com
      version: v1alpha1
    - description: 'Ndb is a MySQL NDB Cluster: its management nodes, its data nodes
        and its SQL nodes.'
      displayName: Ndb
      kind: Ndb
      name: ndbs.mysql.oracle.com
      version: v1alpha1
  description: |
    One Ndb gives a MySQL NDB Cluster that is changed, grown, upgraded and backed up while it serves.
  displayName: Bitflow for MySQL NDB Cluster
  install:
    spec:
      deployments:
      - label:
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
        serviceAccountName: bitflow-ndb-manager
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
  - mysql
  - ndb
  - database
  maturity: alpha
  minKubeVersion: 1.31.0
  provider:
    name: Bitflow
  version: 0.1.0
