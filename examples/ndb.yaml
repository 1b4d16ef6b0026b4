# A MySQL NDB Cluster of two management nodes, two data nodes and two SQL nodes. docs/ndb.md explains it.
apiVersion: mysql.oracle.com/v1alpha1
kind: Ndb
metadata:
  name: demo
spec:
  version: 9.6.0
  ndbd:
    nodes: 2
    redundancy: 2
    datamemory: 200MB
    volumeClaimTemplate:
      spec:
        resources:
          requests: {storage: 10Gi}
  mysqld:
    replicas: 2
