# For about 100,000 sources, 1,000 steps, 1,000 nodes and 30,000 analysis pods. See docs/performance.md.
#
#   helm install bitflow charts/bitflow --values charts/bitflow/presets/large.yaml

settings:
  # Each node starts with room for the pods that it will get, so that none is resized as the others arrive.
  resource.limit.slots: "64"
  # Each heartbeat looks at every node and its pods.
  reconcile.heartbeat: 10m

defaults:
  # A replica reads all objects before it is ready, and answers slowly meanwhile.
  livenessProbe: {failureThreshold: 18}

# A request is about what a replica has resident. A limit leaves room for longer labels, for real pods' status, and for /status.
services:
  matcher:
    resources:
      requests: {cpu: 500m, memory: 768Mi}
      limits: {memory: 2Gi}
  pod-manager:
    env: &workers [{name: CONCURRENT_RECONCILE, value: "8"}]
    resources:
      requests: {cpu: 500m, memory: 512Mi}
      limits: {memory: 1536Mi}
  pipeline-manager:
    env: *workers
    resources:
      requests: {cpu: 250m, memory: 512Mi}
      limits: {memory: 1536Mi}
  coordinator:
    resources:
      requests: {cpu: 250m, memory: 256Mi}
      limits: {memory: 1Gi}
  scheduler:
    resources:
      requests: {cpu: 100m, memory: 128Mi}
      limits: {memory: 512Mi}
  gateway:
    resources:
      requests: {cpu: 500m, memory: 128Mi}
      limits: {memory: 2Gi}
