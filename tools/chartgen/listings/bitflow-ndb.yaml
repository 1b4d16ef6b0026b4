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
    description: Runs MySQL NDB Cluster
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
spec:
  displayName: Bitflow for MySQL NDB Cluster
  description: |
    One Ndb gives a MySQL NDB Cluster that is changed, grown, upgraded and backed up while it serves.
  keywords: [mysql, ndb, database]
  provider: {name: Bitflow}
  maturity: alpha
  minKubeVersion: 1.31.0
  installModes:
    - {type: OwnNamespace, supported: true}
    - {type: SingleNamespace, supported: true}
    - {type: MultiNamespace, supported: false}
    - {type: AllNamespaces, supported: true}
