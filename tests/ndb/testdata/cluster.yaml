# The tests name it, and lay their own settings over it. Those here only save memory, disk and time.
apiVersion: mysql.oracle.com/v1alpha1
kind: Ndb
metadata: {name: unnamed}
spec:
  ndbd:
    nodes: 2
    datamemory: 100MB
    resources: {requests: {memory: 1Gi}} # so that another datamemory needs no new pod
    config: {NoOfFragmentLogFiles: 4, NumCPUs: 2}
  mysqld:
    config: {innodb_buffer_pool_size: 16M, innodb_redo_log_capacity: 8M, innodb_log_buffer_size: 4M, performance_schema: "OFF"}
  monitoring:
    prometheus: {enabled: true}
    grafana: {enabled: true}
