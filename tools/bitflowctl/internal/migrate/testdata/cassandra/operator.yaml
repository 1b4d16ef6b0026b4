# This stays as it is written.
apiVersion: v1
kind: ConfigMap
metadata: {name: notes}
---
apiVersion: k8ssandra.io/v1alpha1
kind: K8ssandraCluster
metadata: {name: events}
spec:
  auth: false
  cassandra:
    serverVersion: 4.1.8
    mgmtAPIHeap: 64Mi
    telemetry: {prometheus: {enabled: true}, mcac: {enabled: false}}
    config: {jvmOptions: {heapSize: 512M, gc: ZGC}}
    storageConfig:
      cassandraDataVolumeClaimSpec: {resources: {requests: {storage: 20Gi}}}
    datacenters:
      - {metadata: {name: dc1}, datacenterName: Main, size: 3, stargate: {size: 2}}
      - {metadata: {name: dc2}, size: 3, k8sContext: other}
  reaper: {}
  medusa:
    storageProperties: {storageProvider: google_storage, bucketName: events}
