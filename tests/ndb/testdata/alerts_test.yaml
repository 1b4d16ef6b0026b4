rule_files: [../../../libs/ndb/render/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: A rolling restart fires nothing
    interval: 1m
    input_series:
      - {series: 'ndb_up{namespace="n", ndb_cluster="c", node_type="mgmd", pod="c-mgmd-0"}', values: 1x4 0x2 1x80}
      - {series: 'ndb_up{namespace="n", ndb_cluster="c", node_type="mgmd", pod="c-mgmd-1"}', values: 1x7 0x2 1x77}
      - {series: 'ndb_up{namespace="n", ndb_cluster="c", node_type="ndbd", pod="c-ndbd-0"}', values: 1x10 0x20 1x56}
      - {series: 'ndb_up{namespace="n", ndb_cluster="c", node_type="ndbd", pod="c-ndbd-1"}', values: 1x31 0x20 1x35}
      - {series: 'ndb_up{namespace="n", ndb_cluster="c", node_type="mysqld", pod="c-mysqld-0"}', values: 1x52 0x4 1x30}
      - {series: 'ndb_data_node_started{namespace="n", ndb_cluster="c", node_type="mgmd", pod="c-mgmd-0", data_node="3"}', values: 1x10 0x20 1x56}
      - {series: 'ndb_data_node_started{namespace="n", ndb_cluster="c", node_type="mgmd", pod="c-mgmd-0", data_node="4"}', values: 1x31 0x20 1x35}
      - {series: 'ndb_sql_ready_data_nodes{namespace="n", ndb_cluster="c", node_type="mysqld", pod="c-mysqld-0"}', values: 2x10 1x41 0x4 2x30}
      - {series: 'ndb_sql_ready_data_nodes{namespace="n", ndb_cluster="c", node_type="mysqld", pod="c-mysqld-1"}', values: 2x10 1x41 2x4 0x4 2x25}
      - {series: 'ndb_replication_running{namespace="n", ndb_cluster="c", node_type="mysqld", pod="c-mysqld-0"}', values: 1x52 0x4 1x30}
      - {series: 'ndb_replication_lag_seconds{namespace="n", ndb_cluster="c", node_type="mysqld", pod="c-mysqld-0"}', values: 0x57 400x3 0x25}
    promql_expr_test:
      - {eval_time: 85m, expr: 'count(max_over_time(ALERTS{alertstate="firing"}[85m])) or vector(0)', exp_samples: [{labels: '{}', value: 0}]}
  - name: NdbDataNodeDown waits, and then fires once for both management nodes
    interval: 1m
    input_series:
      - {series: 'ndb_data_node_started{namespace="n", ndb_cluster="c", node_type="mgmd", pod="c-mgmd-0", data_node="3"}', values: 0x40}
      - {series: 'ndb_data_node_started{namespace="n", ndb_cluster="c", node_type="mgmd", pod="c-mgmd-0", data_node="4"}', values: 1x40}
      - {series: 'ndb_data_node_started{namespace="n", ndb_cluster="c", node_type="mgmd", pod="c-mgmd-1", data_node="3"}', values: 0x40}
      - {series: 'ndb_data_node_started{namespace="n", ndb_cluster="c", node_type="mgmd", pod="c-mgmd-1", data_node="4"}', values: 1x40}
    promql_expr_test:
      - {eval_time: 25m, expr: 'count(ALERTS{alertname="NdbDataNodeDown", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 0}]}
      - {eval_time: 35m, expr: 'count(ALERTS{alertname="NdbDataNodeDown", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 1}]}
  - name: NdbNodeDown waits, and then fires for all but data nodes
    interval: 1m
    input_series:
      - {series: 'ndb_up{namespace="n", ndb_cluster="c", node_type="mgmd", pod="c-mgmd-0"}', values: 0x30}
      - {series: 'ndb_up{namespace="n", ndb_cluster="c", node_type="ndbd", pod="c-ndbd-0"}', values: 0x30}
      - {series: 'ndb_up{namespace="n", ndb_cluster="c", node_type="mysqld", pod="c-mysqld-0"}', values: 0x30}
      - {series: 'ndb_up{namespace="n", ndb_cluster="c", node_type="mysqld", pod="c-mysqld-1"}', values: 1x30}
    promql_expr_test:
      - {eval_time: 10m, expr: 'count(ALERTS{alertname="NdbNodeDown", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 0}]}
      - {eval_time: 20m, expr: 'count(ALERTS{alertname="NdbNodeDown", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 2}]}
  - name: NdbUnavailable fires once no SQL node reaches a data node
    interval: 1m
    input_series:
      - {series: 'ndb_sql_ready_data_nodes{namespace="n", ndb_cluster="c", node_type="mysqld", pod="c-mysqld-0"}', values: 0x30}
      - {series: 'ndb_sql_ready_data_nodes{namespace="n", ndb_cluster="c", node_type="mysqld", pod="c-mysqld-1"}', values: 2x15 0x15}
    promql_expr_test:
      - {eval_time: 18m, expr: 'count(ALERTS{alertname="NdbUnavailable", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 0}]}
      - {eval_time: 25m, expr: 'count(ALERTS{alertname="NdbUnavailable", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 1}]}
  - name: NdbDataMemoryFilling goes by the fullest node, and by data memory alone
    interval: 1m
    input_series:
      - {series: 'ndb_memory_used_bytes{namespace="n", ndb_cluster="c", node_type="mysqld", pod="c-mysqld-0", data_node="3", memory_type="Data memory"}', values: 80x20 90x20}
      - {series: 'ndb_memory_total_bytes{namespace="n", ndb_cluster="c", node_type="mysqld", pod="c-mysqld-0", data_node="3", memory_type="Data memory"}', values: 100x41}
      - {series: 'ndb_memory_used_bytes{namespace="n", ndb_cluster="c", node_type="mysqld", pod="c-mysqld-0", data_node="4", memory_type="Data memory"}', values: 10x41}
      - {series: 'ndb_memory_total_bytes{namespace="n", ndb_cluster="c", node_type="mysqld", pod="c-mysqld-0", data_node="4", memory_type="Data memory"}', values: 100x41}
      - {series: 'ndb_memory_used_bytes{namespace="n", ndb_cluster="c", node_type="mysqld", pod="c-mysqld-0", data_node="3", memory_type="Long message buffer"}', values: 99x41}
      - {series: 'ndb_memory_total_bytes{namespace="n", ndb_cluster="c", node_type="mysqld", pod="c-mysqld-0", data_node="3", memory_type="Long message buffer"}', values: 100x41}
    promql_expr_test:
      - {eval_time: 30m, expr: 'count(ALERTS{alertname="NdbDataMemoryFilling", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 0}]}
      - {eval_time: 40m, expr: 'count(ALERTS{alertname="NdbDataMemoryFilling", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 1}]}
  - name: NdbVolumeFilling waits, and then fires
    interval: 1m
    input_series:
      - {series: 'ndb_volume_available_bytes{namespace="n", ndb_cluster="c", node_type="ndbd", pod="c-ndbd-0"}', values: 25x40 15x40}
      - {series: 'ndb_volume_size_bytes{namespace="n", ndb_cluster="c", node_type="ndbd", pod="c-ndbd-0"}', values: 100x82}
    promql_expr_test:
      - {eval_time: 60m, expr: 'count(ALERTS{alertname="NdbVolumeFilling", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 0}]}
      - {eval_time: 80m, expr: 'count(ALERTS{alertname="NdbVolumeFilling", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 1}]}
  - name: NdbReplicationBehind fires for a channel that has stopped
    interval: 1m
    input_series:
      - {series: 'ndb_replication_running{namespace="n", ndb_cluster="c", node_type="mysqld", pod="c-mysqld-0"}', values: 0x30}
    promql_expr_test:
      - {eval_time: 10m, expr: 'count(ALERTS{alertname="NdbReplicationBehind", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 0}]}
      - {eval_time: 20m, expr: 'count(ALERTS{alertname="NdbReplicationBehind", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 1}]}
  - name: NdbReplicationBehind fires for a channel that lags
    interval: 1m
    input_series:
      - {series: 'ndb_replication_running{namespace="n", ndb_cluster="c", node_type="mysqld", pod="c-mysqld-0"}', values: 1x45}
      - {series: 'ndb_replication_lag_seconds{namespace="n", ndb_cluster="c", node_type="mysqld", pod="c-mysqld-0"}', values: 200x20 400x24}
    promql_expr_test:
      - {eval_time: 30m, expr: 'count(ALERTS{alertname="NdbReplicationBehind", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 0}]}
      - {eval_time: 40m, expr: 'count(ALERTS{alertname="NdbReplicationBehind", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 1}]}
  - name: NdbCertificateExpiring fires in the last week, until the certificate is replaced
    interval: 1m
    input_series:
      - {series: 'ndb_sql_certificate_expiry_timestamp_seconds{namespace="n", ndb_cluster="c", node_type="mysqld", pod="c-mysqld-0"}', values: 608400x140 9000000x20}
    promql_expr_test:
      - {eval_time: 110m, expr: 'count(ALERTS{alertname="NdbCertificateExpiring", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 0}]}
      - {eval_time: 130m, expr: 'count(ALERTS{alertname="NdbCertificateExpiring", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 1}]}
      - {eval_time: 150m, expr: 'count(ALERTS{alertname="NdbCertificateExpiring", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 0}]}
