rule_files: [../../../services/k8ssandra-manager/internal/plan/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: CassandraNodeDown waits, and then fires
    interval: 1m
    input_series:
      - {series: 'cassandra_unreachable_nodes{namespace="n", cassandra_cluster="c", datacenter="d", pod="p"}', values: 1x30}
      - {series: 'cassandra_up{namespace="n", cassandra_cluster="c", datacenter="d", pod="p"}', values: 1x30}
    promql_expr_test:
      - {eval_time: 10m, expr: 'count(ALERTS{alertname="CassandraNodeDown", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 0}]}
      - {eval_time: 20m, expr: 'count(ALERTS{alertname="CassandraNodeDown", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 1}]}
  - name: CassandraNodeDown fires with no node up
    interval: 1m
    input_series:
      - {series: 'cassandra_up{namespace="n", cassandra_cluster="c", datacenter="d", pod="p"}', values: 0x30}
    promql_expr_test:
      - {eval_time: 10m, expr: 'count(ALERTS{alertname="CassandraNodeDown", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 0}]}
      - {eval_time: 20m, expr: 'count(ALERTS{alertname="CassandraNodeDown", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 1}]}
  - name: CassandraRequestsFailing waits, and then fires
    interval: 1m
    input_series:
      - {series: 'cassandra_request_errors_total{namespace="n", cassandra_cluster="c", datacenter="d", pod="p"}', values: 0+5x30 150+20x30}
      - {series: 'cassandra_requests_total{namespace="n", cassandra_cluster="c", datacenter="d", pod="p"}', values: 0+1000x62}
    promql_expr_test:
      - {eval_time: 30m, expr: 'count(ALERTS{alertname="CassandraRequestsFailing", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 0}]}
      - {eval_time: 55m, expr: 'count(ALERTS{alertname="CassandraRequestsFailing", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 1}]}
  - name: CassandraVolumeFilling waits, and then fires
    interval: 1m
    input_series:
      - {series: 'cassandra_volume_available_bytes{namespace="n", cassandra_cluster="c", datacenter="d", pod="p"}', values: 25x40 15x40}
      - {series: 'cassandra_volume_size_bytes{namespace="n", cassandra_cluster="c", datacenter="d", pod="p"}', values: 100x82}
    promql_expr_test:
      - {eval_time: 60m, expr: 'count(ALERTS{alertname="CassandraVolumeFilling", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 0}]}
      - {eval_time: 80m, expr: 'count(ALERTS{alertname="CassandraVolumeFilling", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 1}]}
  - name: CassandraDroppingWrites waits, and then fires
    interval: 1m
    input_series:
      - {series: 'cassandra_dropped_mutations_total{namespace="n", cassandra_cluster="c", datacenter="d", pod="p"}', values: 0 9x25 9+1x30}
    promql_expr_test:
      - {eval_time: 25m, expr: 'count(ALERTS{alertname="CassandraDroppingWrites", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 0}]}
      - {eval_time: 50m, expr: 'count(ALERTS{alertname="CassandraDroppingWrites", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 1}]}
  - name: CassandraCompactionsBehind waits, and then fires
    interval: 1m
    input_series:
      - {series: 'cassandra_pending_compactions{namespace="n", cassandra_cluster="c", datacenter="d", pod="p"}', values: 500x70}
    promql_expr_test:
      - {eval_time: 50m, expr: 'count(ALERTS{alertname="CassandraCompactionsBehind", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 0}]}
      - {eval_time: 65m, expr: 'count(ALERTS{alertname="CassandraCompactionsBehind", alertstate="firing"}) or vector(0)', exp_samples: [{labels: '{}', value: 1}]}
