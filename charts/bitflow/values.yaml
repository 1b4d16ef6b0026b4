# Starts the name of every object. By default the release's name, with "-bitflow" unless it has that word.
fullnameOverride: ""

# Each program runs from REGISTRY/PROGRAM:TAG. No image is published: push or load your own.
image:
  registry: bitflow.local
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: [] # names of Secrets

# Runs sources and steps. Turn it off to install only a database.
analysis:
  enabled: true

# Runs Cassandra, and installs the CRDs of k8ssandra.io and cassandra.datastax.com. See docs/cassandra.md.
cassandra:
  enabled: false
  # The agent that is copied into each Cassandra pod. By default REGISTRY/bitflow-cassandra-agent:TAG.
  agentImage: ""

# Runs MySQL NDB Cluster, and installs Bitflow's CRDs of mysql.oracle.com. See docs/ndb.md.
ndb:
  enabled: false
  # The agent that is copied into each NDB pod. By default REGISTRY/bitflow-ndb-agent:TAG.
  agentImage: ""

# The namespace whose sources and steps are served. By default the release's own.
watchNamespace: ""
# Serves every namespace instead.
allNamespaces: false

# Starts the name of every analysis pod. Changing it replaces them all.
podPrefix: ""
# What owns analysis pods: their step, or the pod manager's pod. With "pod", an upgrade replaces them all.
ownership: step

# The operator's ConfigMap. A change applies without a restart.
settings:
  scheduler: sourceAffinity,leastContainers

crds:
  # Installs and upgrades the CRDs; an uninstall keeps them. Only one release of a cluster may.
  install: true

tls:
  # A Secret with tls.crt, tls.key and ca.crt, valid as server and client for NAME-gateway.NAMESPACE.svc.
  # Without one, the matcher issues and renews the certificates.
  existingSecret: ""

rbac:
  # Adds the viewer's and the editor's rights to Kubernetes' own roles view, edit and admin.
  aggregate: true

# Runs functions and workflows. The other values here are for the pods that run them.
workflows:
  enabled: false
  # By default REGISTRY/bitflow-workflow-runtime:TAG, which `make images` builds if it is given RUNTIME_BASE.
  image: ""
  runtimeClassName: "" # such as a sandbox's
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # A Secret of this name in each workflow's namespace holds, under the key "token", what a call of its Service has to show.
  tokenSecret: ""

# Keeps incidents, and the samples of the sources that you select. See docs/history.md.
history:
  enabled: false
  # Both count from when the data arrived.
  retention: 7d
  incidentRetention: 90d
  # Beyond this, such as 8Gi, the oldest data is deleted. Without it, that happens when the volume is full.
  maxSize: ""
  # The embedded store's. An uninstall keeps the claim.
  volume:
    size: 10Gi
    storageClassName: ""
    existingClaim: ""
    fsGroup: 65532 # lets the pod write it; give 0 where the cluster chooses the group, as OpenShift does
  # One of the first three takes the place of the volume.
  database:
    ndb: "" # [NAMESPACE/]NAME of an Ndb
    k8ssandraCluster: "" # or of a K8ssandraCluster
    url: "" # mysql://USER@HOST/DATABASE or cassandra://USER@HOST/KEYSPACE
    # A Secret in the release's namespace with username, password and ca.crt, or some of those. A managed database needs none.
    secret: ""

sources:
  # Gives the passwords in a source list's URLs only to the pod itself, which then needs spec.agent.
  hidePasswords: false
  # Lets the gateway read the Secrets that sources name. That is the right to get any Secret in the served namespaces.
  secrets: false

# Where the gateway may connect to, to read a source for `bitflowctl tail` or the dashboard. Narrow
# this to your pods, nodes and Services. An empty list turns that off.
streamRanges: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16]

# For all services. Each can override any of these under `services`: maps are merged, and lists replaced.
defaults:
  replicas: 2
  image: "" # a whole reference, such as one with a digest
  args: []
  env: []
  resources:
    requests: {cpu: 25m, memory: 64Mi}
    limits: {memory: 512Mi}
  # A rollout has to last longer than the cluster's DNS keeps an answer, commonly 30 s, or clients are
  # left with the addresses of pods that are gone. It lasts replicas x minReadySeconds + drainSeconds.
  minReadySeconds: 10
  # How long a pod goes on serving after it is told to stop.
  drainSeconds: 10
  readinessProbe: {periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 5}
  livenessProbe: {periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
  podDisruptionBudget: {enabled: true, maxUnavailable: 1}
  podLabels: {}
  podAnnotations: {}
  # The hooks take the following too. The security contexts meet the Pod Security profile "restricted".
  podSecurityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # By default a service's replicas prefer different nodes.
  topologySpreadConstraints: []

# Only the services themselves may reach the internal gRPC ports. Each list holds NetworkPolicy peers,
# and an empty one admits everyone.
networkPolicy:
  enabled: true
  httpFrom: [] # list URLs and agents' reports, which every analysis pod and collector must reach
  httpsFrom: [] # the gateway's authenticated API
  metricsFrom: []

# Measures every node, and registers a source for each. It runs in the node's network, which takes a
# namespace at the Pod Security level "privileged", and serves its samples there to whoever connects.
collector:
  enabled: false
  port: 5010
  interval: 1s
  sourceLabels: {}
  image: ""
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 128Mi}
  podLabels: {}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

hooks:
  # Removes the analysis pods, the outputs and the workflows' pods after an uninstall.
  cleanup: true
  image: ""
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 256Mi}
  podLabels: {}
  podAnnotations: {}

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: {enabled: false, labels: {}, interval: 30s}
  rules: {enabled: false, labels: {}}
  # ConfigMaps for Grafana's sidecar.
  dashboards: {enabled: false, labels: {grafana_dashboard: "1"}}

# The rest is generated from tools/catalog by `make generate`.

# Turn this on to make sources of Pods and Services that are annotated with one.
discovery:
  enabled: false

# Each service can override any of the defaults.
services:
  matcher: {}
  scheduler: {}
  pod-manager: {}
  pipeline-manager: {}
  coordinator: {}
  gateway: {}
  discovery: {}
  workflow-manager: {}
  history: {}
  k8ssandra-manager: {}
  datacenter-manager: {}
  ndb-manager: {}
