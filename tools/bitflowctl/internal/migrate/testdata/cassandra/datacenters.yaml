apiVersion: v1
kind: List
items:
  - apiVersion: cassandra.datastax.com/v1beta1
    kind: CassandraDatacenter
    metadata: {name: east, uid: "1", annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}}
    spec:
      clusterName: Order History
      serverType: cassandra
      serverVersion: 4.1.5
      serverImage: k8ssandra/cass-management-api:4.1.5
      managementApiAuth: {insecure: {}}
      size: 3
      networking: {hostNetwork: true}
      storageConfig:
        cassandraDataVolumeClaimSpec: {storageClassName: ssd, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Ti}}}
      config:
        cassandra-yaml: {num_tokens: 8, auto_snapshot: false, audit_logging_options.enabled: true, endpoint_snitch: Ec2Snitch}
        jvm-server-options: {initial_heap_size: 800m, max_heap_size: 800m, additional-jvm-opts: [-Dcassandra.system_distributed_replication_per_dc=3, -Xss1m]}
    status: {cassandraOperatorProgress: Ready}
  - apiVersion: cassandra.datastax.com/v1beta1
    kind: CassandraDatacenter
    metadata: {name: west}
    spec:
      clusterName: Order History
      serverVersion: 4.1.4
      size: 1
      allowMultipleNodesPerWorker: true
      storageConfig:
        cassandraDataVolumeClaimSpec: {resources: {requests: {storage: 2Ti}}}
