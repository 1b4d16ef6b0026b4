apiVersion: v1
kind: List
items:
  - apiVersion: mysql.oracle.com/v1
    kind: NdbCluster
    metadata:
      annotations:
        kubectl.kubernetes.io/last-applied-configuration: "{}"
      creationTimestamp: "2025-03-01T10:00:00Z"
      generation: 4
      name: carts
      namespace: shop
      resourceVersion: "81723"
      uid: 0c1f7a52-5a0e-4a55-9f0b-3d2b8f6c1e11
    spec:
      dataNode: {nodeCount: 2}
      freeAPISlots: 2
      image: container-registry.oracle.com/mysql/community-cluster:9.1.0
      imagePullPolicy: IfNotPresent
      managementNode: {enableLoadBalancer: false}
      mysqlNode: {connectionPoolSize: 1, enableLoadBalancer: false, maxNodeCount: 4, nodeCount: 2, rootHost: "%"}
      redundancyLevel: 2
    status: {processedGeneration: 4, readyDataNodes: "Ready:2/2"}
