# A Cassandra cluster of three nodes. docs/cassandra.md explains it.
apiVersion: k8ssandra.io/v1alpha1
kind: K8ssandraCluster
metadata:
  name: demo
spec:
  cassandra:
    version: 5.0.9
    datacenters:
      - {name: dc1, size: 3}
    config:
      jvmOptions: {heapSize: 512M}
    storageConfig:
      cassandraDataVolumeClaimSpec:
        resources:
          requests: {storage: 10Gi}
