apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  labels:
    operatorframework.io/os.linux: supported
    operatorframework.io/arch.amd64: supported
    operatorframework.io/arch.arm64: supported
  annotations:
    capabilities: Deep Insights
    categories: Database
    description: Runs Apache Cassandra
    alm-examples: |
      [
        {
          "apiVersion": "k8ssandra.io/v1alpha1",
          "kind": "K8ssandraCluster",
          "metadata": {"name": "demo"},
          "spec": {"cassandra": {"datacenters": [{"name": "dc1", "size": 3}]}}
        }
      ]
spec:
  displayName: Bitflow for Cassandra
  description: |
    One K8ssandraCluster gives a Cassandra cluster that is changed, scaled, upgraded and backed up while it serves.
  keywords: [cassandra, database]
  provider: {name: Bitflow}
  maturity: alpha
  minKubeVersion: 1.31.0
  installModes:
    - {type: OwnNamespace, supported: true}
    - {type: SingleNamespace, supported: true}
    - {type: MultiNamespace, supported: false}
    - {type: AllNamespaces, supported: true}
