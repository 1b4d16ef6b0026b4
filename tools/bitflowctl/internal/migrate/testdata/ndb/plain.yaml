# This stays as it is written.
apiVersion: v1
kind: ConfigMap
metadata: {name: schema}
---
apiVersion: mysql.oracle.com/v1
kind: NdbCluster
metadata: {name: sessions}
spec:
  redundancyLevel: 1
  dataNode: {nodeCount: 1}
