# Prometheus alerting rules for every NDB cluster that is scraped. A cluster's PrometheusRule narrows them to itself.
groups:
  - name: ndb
    rules:
      - alert: NdbDataNodeDown
        # A pod that is gone has no series, but the management nodes miss it. Each node has a wait of its own, so a long roll adds up to nothing.
        expr: max by (namespace, ndb_cluster, data_node) (ndb_data_node_started{ndb_cluster!=""}) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Data node {{ $labels.data_node }} of {{ $labels.ndb_cluster }} has been down for longer than a restart takes.
          description: "The cluster stops if the rest of its node group fails too. `kubectl describe ndb` says what the manager waits for."

      - alert: NdbNodeDown
        # Data nodes take longer to start, and have the alert above.
        expr: max by (namespace, ndb_cluster, pod) (ndb_up{ndb_cluster!="", node_type!="ndbd"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} has been down for longer than a restart takes."
          description: The pod's log says why its management server or MySQL server does not start.

      - alert: NdbUnavailable
        expr: max by (namespace, ndb_cluster) (ndb_sql_ready_data_nodes{ndb_cluster!=""}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No SQL node of {{ $labels.ndb_cluster }} reaches a data node.
          description: Every query of an NDB table fails. Look at the logs of the data nodes and of the management nodes.

      - alert: NdbDataMemoryFilling
        expr: |
          max by (namespace, ndb_cluster) (
            ndb_memory_used_bytes{ndb_cluster!="", memory_type="Data memory"} / ndb_memory_total_bytes{ndb_cluster!="", memory_type="Data memory"}
          ) > 0.85
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A data node of {{ $labels.ndb_cluster }} has used over 85% of its data memory.
          description: By default, writes fail with "table is full" at 95%. Give the data nodes more memory, or add a node group.

      - alert: NdbVolumeFilling
        expr: ndb_volume_available_bytes{ndb_cluster!=""} < 0.2 * ndb_volume_size_bytes{ndb_cluster!=""}
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The volume of {{ $labels.pod }} is over 80% full.
          description: A data node needs room for its checkpoints and for a backup, and an SQL node for its binary logs. Enlarge the volume.

      - alert: NdbReplicationBehind
        # One alert for both, so that a channel which keeps stopping and starting does not begin the wait again.
        expr: |
          max by (namespace, ndb_cluster) (ndb_replication_running{ndb_cluster!=""}) == 0
            or max by (namespace, ndb_cluster) (ndb_replication_lag_seconds{ndb_cluster!=""}) > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Replication into {{ $labels.ndb_cluster }} has stopped, or is over five minutes behind.
          description: "`kubectl describe ndb` shows the channel's lag and its last error."

      - alert: NdbCertificateExpiring
        expr: min by (namespace, ndb_cluster) (ndb_sql_certificate_expiry_timestamp_seconds{ndb_cluster!=""}) - time() < 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The certificate that {{ $labels.ndb_cluster }} shows its clients expires within a week.
          description: Put a new one into its Secret. If you have done so, the servers have refused it, and their logs say why.
