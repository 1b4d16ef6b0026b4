apiVersion: mysql.oracle.com/v1
kind: NdbCluster
metadata:
  name: billing
  labels: {team: payments}
spec:
  redundancyLevel: 3
  freeAPISlots: 0
  image: registry.example:5000/db/cluster:8.4.5-patched
  imagePullSecretName: registry
  tdeSecretName: disk-key
  managementNode:
    enableLoadBalancer: true
    config: {ExtraSendBufferMemory: 30M, LogDestination: SYSLOG}
  dataNode:
    nodeCount: 6
    config:
      DataMemory: 12g
      transactionMemory: 1073741824
      SharedGlobalMemory: 300M
      MaxNoOfTables: 512
      DiskPageBufferMemory: 4294967296
      ODirect: true
      FileSystemPath: /fast
    ndbPodSpec:
      resources: {limits: {memory: 24Gi}}
      nodeSelector: {pool: memory}
      schedulerName: packer
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {mysql.oracle.com/v1: billing}}
    pvcSpec:
      storageClassName: ssd
      accessModes: [ReadWriteOnce]
      volumeMode: Filesystem
      selector: {matchLabels: {disk: nvme}}
      resources: {requests: {storage: 100Gi}}
  mysqlNode:
    nodeCount: 3
    maxNodeCount: 8
    connectionPoolSize: 4
    rootPasswordSecretName: billing-admin
    rootHost: "%.billing.example"
    enableLoadBalancer: true
    initScripts:
      tables: []
      fixtures: [small.sql]
    ndbPodSpec:
      tolerations: [{key: database, operator: Exists}]
    myCnf: |
      [mysqld]
      # Sized for the end of the month.
      max_connections = 900  # with room for the reports
      skip-name-resolve
      init_connect = 'SET @a = "#1"; SET @b = 2'
      log-bin = billing
      server_id = 7
      replicate-do-db = invoices
      replicate-do-db = ledger
      !include /etc/more.cnf
      [client]
      password = hunter2
