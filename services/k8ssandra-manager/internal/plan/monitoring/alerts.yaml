# Prometheus alerting rules for every Cassandra cluster that is scraped. A cluster's PrometheusRule narrows them to itself.
groups:
  - name: cassandra
    rules:
      - alert: CassandraNodeDown
        # A pod that is gone has no series, but the other nodes miss it.
        expr: |
          max by (namespace, cassandra_cluster) (cassandra_unreachable_nodes{cassandra_cluster!=""}) > 0
            or (max by (namespace, cassandra_cluster) (cassandra_up{cassandra_cluster!=""}) == 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A node of {{ $labels.cassandra_cluster }} has been down for longer than a restart takes.
          description: "`kubectl get cassandradatacenters` says which, and why. After three hours it needs a repair, as hints are no longer kept."

      - alert: CassandraRequestsFailing
        expr: |
          sum by (namespace, cassandra_cluster, datacenter) (rate(cassandra_request_errors_total{cassandra_cluster!=""}[5m]))
            > 0.01 * sum by (namespace, cassandra_cluster, datacenter) (rate(cassandra_requests_total{cassandra_cluster!=""}[5m]))
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: More than 1% of the requests to {{ $labels.cassandra_cluster }} fail in {{ $labels.datacenter }}.
          description: The dashboard has them by cause. Unavailable means too few replicas are up, and timeout that they are too slow.

      - alert: CassandraVolumeFilling
        expr: cassandra_volume_available_bytes{cassandra_cluster!=""} < 0.2 * cassandra_volume_size_bytes{cassandra_cluster!=""}
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The volume of {{ $labels.pod }} is over 80% full.
          description: Compactions need room. Raise the size in storageConfig, or add nodes.

      - alert: CassandraDroppingWrites
        expr: rate(cassandra_dropped_mutations_total{cassandra_cluster!=""}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} is too slow for its writes, and drops some."
          description: Other replicas have them. Look at its CPU, disk and garbage collection, and then run a repair.

      - alert: CassandraCompactionsBehind
        expr: cassandra_pending_compactions{cassandra_cluster!=""} > 100
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} has had over 100 compactions pending for an hour."
          description: Reads get slower as files pile up. Raise compaction_throughput, or add nodes.
