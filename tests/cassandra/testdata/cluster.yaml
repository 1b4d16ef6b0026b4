# NAME is filled in. The options only save time on two cores.
apiVersion: k8ssandra.io/v1alpha1
kind: K8ssandraCluster
metadata: {name: NAME}
spec:
  cassandra:
    clusterName: "NAME $(POD_IP) 'Cluster'"
    version: 5.0.8
    tls: {nodes: true, clients: true}
    datacenters: [{name: dc1, size: 3}]
    config:
      cassandraYaml: {auto_snapshot: false}
      jvmOptions:
        heapSize: 384M
        additionalOptions: [-XX:TieredStopAtLevel=1, -Dcassandra.ring_delay_ms=5000, -Dcassandra.broadcast_interval_ms=1000]
    resources:
      requests: {cpu: 200m, memory: 1Gi}
    podTemplateSpec:
      spec:
        securityContext: {runAsNonRoot: true, runAsUser: 1000680000, fsGroup: 1000680000, seccompProfile: {type: RuntimeDefault}}
  medusa:
    storageProperties:
      {storageProvider: s3_compatible, host: 10.200.0.1, port: 8333, secure: false, bucketName: backups, storageSecretRef: {name: bucket}}
  monitoring:
    prometheus: {enabled: true}
    grafana: {enabled: true}
