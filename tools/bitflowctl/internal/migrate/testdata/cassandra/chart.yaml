cassandra:
  version: "4.0.11"
  cassandraLibDirVolume: {size: 500Gi}
  heap: {size: 8G, newGenSize: 2G}
  auth:
    superuser: {secret: admin-login}
  datacenters:
    - name: fra
      size: "6"
      racks:
        - {name: a, affinityLabels: {topology.kubernetes.io/zone: eu-central-1a}}
        - {name: b, affinityLabels: {topology.kubernetes.io/zone: eu-central-1b}}
        - {name: c, affinityLabels: {topology.kubernetes.io/zone: eu-central-1c}}
  ingress: {enabled: false, host: unused}
stargate: {replicas: 2, heapMB: 512}
medusa:
  enabled: true
  storage: s3_compatible
  storage_properties: {host: minio.storage.svc, port: "9000", secure: "False"}
  bucketName: orders
  storageSecret: minio-key
kube-prometheus-stack:
  grafana: {adminUser: ops}
