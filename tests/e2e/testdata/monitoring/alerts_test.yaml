# For `promtool test rules`. Namespace a has the trouble, and b another release of the same name.
rule_files: [../../../../charts/bitflow/files/monitoring/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a service is down when no replica answers, or none is left to scrape
    interval: 1m
    input_series:
      - {series: 'up{namespace="a", installation="bitflow", component="matcher", instance="1"}', values: 1 0x9 1}
      - {series: 'up{namespace="a", installation="bitflow", component="matcher", instance="2"}', values: 1 0x10}
      - {series: 'up{namespace="b", installation="bitflow", component="matcher", instance="3"}', values: 1x12}
      - {series: 'up{namespace="a", installation="bitflow", component="scheduler", instance="4"}', values: 0x12}
      - {series: 'up{namespace="a", installation="bitflow", component="scheduler", instance="5"}', values: 1x12}
      - {series: 'up{namespace="a", installation="bitflow", component="pod-manager", instance="6"}', values: 1x12}
      - {series: 'up{namespace="a", installation="bitflow", component="pipeline-manager", instance="7"}', values: 1x12}
      - {series: 'up{namespace="a", installation="bitflow", component="gateway", instance="8"}', values: 1 stale _x9 1}
      - {series: 'up{namespace="a", installation="bitflow", component="coordinator", instance="9"}', values: 1x12}
      - {series: 'up{namespace="a", installation="bitflow", component="agent", instance="10"}', values: 0x12}
      - {series: 'up{job="another", component="gateway"}', values: 1x12}
    alert_rule_test:
      - {alertname: BitflowServiceDown, eval_time: 5m, exp_alerts: []}
      - alertname: BitflowServiceDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: a, installation: bitflow, component: matcher}
            exp_annotations:
              summary: No replica of the matcher answers.
              description: Running analysis pods are kept. Look at the service's pods, and at whether a NetworkPolicy admits Prometheus.
          - exp_labels: {severity: critical, component: gateway}
            exp_annotations:
              summary: No replica of the gateway answers.
              description: Running analysis pods are kept. Look at the service's pods, and at whether a NetworkPolicy admits Prometheus.
      - {alertname: BitflowServiceDown, eval_time: 11m, exp_alerts: []}

  - name: a change of leader is no trouble, nor is a service that needs none
    interval: 1m
    input_series:
      - {series: 'bitflow_leader{namespace="a", installation="bitflow", component="pod-manager", instance="1"}', values: 1 0x10}
      - {series: 'bitflow_leader{namespace="a", installation="bitflow", component="pod-manager", instance="2"}', values: 0x11}
      - {series: 'bitflow_leader{namespace="b", installation="bitflow", component="pod-manager", instance="3"}', values: 1 0x10}
      - {series: 'bitflow_leader{namespace="b", installation="bitflow", component="pod-manager", instance="4"}', values: 0 0 1x9}
      - {series: 'bitflow_leader{namespace="b", installation="bitflow", component="gateway", instance="5"}', values: 0x11}
    alert_rule_test:
      - {alertname: BitflowNoLeader, eval_time: 5m, exp_alerts: []}
      - alertname: BitflowNoLeader
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: a, installation: bitflow, component: pod-manager}
            exp_annotations:
              summary: The pod-manager has no leader, and writes nothing.
              description: Its log says whether it lacks the API server, the right to its Lease, a certificate or the matcher.

  - name: only the leader's stream counts
    interval: 1m
    input_series:
      - {series: 'bitflow_leader{namespace="a", installation="bitflow", component="pod-manager", instance="1"}', values: 1x10}
      - {series: 'bitflow_assignment_stream_connected{namespace="a", installation="bitflow", component="pod-manager", instance="1"}', values: 1 0x9}
      - {series: 'bitflow_leader{namespace="a", installation="bitflow", component="pod-manager", instance="2"}', values: 0x10}
      - {series: 'bitflow_assignment_stream_connected{namespace="a", installation="bitflow", component="pod-manager", instance="2"}', values: 1x10}
      - {series: 'bitflow_leader{namespace="b", installation="bitflow", component="pod-manager", instance="3"}', values: 1x10}
      - {series: 'bitflow_assignment_stream_connected{namespace="b", installation="bitflow", component="pod-manager", instance="3"}', values: 1x10}
      - {series: 'bitflow_leader{namespace="b", installation="bitflow", component="pod-manager", instance="4"}', values: 0x10}
      - {series: 'bitflow_assignment_stream_connected{namespace="b", installation="bitflow", component="pod-manager", instance="4"}', values: 0x10}
    alert_rule_test:
      - {alertname: BitflowAssignmentStreamDown, eval_time: 5m, exp_alerts: []}
      - alertname: BitflowAssignmentStreamDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: a, installation: bitflow, component: pod-manager}
            exp_annotations:
              summary: The leading pod-manager is cut off from the matcher.
              description: Changes of sources and steps have no effect. Its log names the cause, such as DNS or a certificate.

  - name: one replica with an old certificate is enough, until it has the new one
    interval: 1m
    input_series:
      - {series: 'bitflow_certificate_expiry_timestamp_seconds{namespace="a", installation="bitflow", instance="1"}', values: 605000x25 7776000x5}
      - {series: 'bitflow_certificate_expiry_timestamp_seconds{namespace="a", installation="bitflow", instance="2"}', values: 7776000x30}
      - {series: 'bitflow_certificate_expiry_timestamp_seconds{namespace="b", installation="bitflow", instance="3"}', values: 2592000x30}
    alert_rule_test:
      - {alertname: BitflowCertificateExpiring, eval_time: 18m, exp_alerts: []}
      - alertname: BitflowCertificateExpiring
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, installation: bitflow}
            exp_annotations:
              summary: The services' certificate expires in less than a week.
              description: They cannot connect to each other after that. Renew your own Secret, or see the matcher's log for why it does not.
      - {alertname: BitflowCertificateExpiring, eval_time: 26m, exp_alerts: []}

  - name: a history that stays down or full counts, unlike a restart of its database
    interval: 1m
    input_series:
      - {series: 'bitflow_history_up{namespace="a", installation="bitflow"}', values: 0x20}
      - {series: 'bitflow_history_up{namespace="b", installation="bitflow"}', values: 0x5 1x15}
      - {series: 'bitflow_history_disk_full{namespace="a", installation="bitflow"}', values: 0x20}
      - {series: 'bitflow_history_disk_full{namespace="b", installation="bitflow"}', values: 1x20}
    alert_rule_test:
      - alertname: BitflowHistoryDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, installation: bitflow}
            exp_annotations:
              summary: The history cannot use its volume or its database.
              description: Detection and alerts go on, but pods can hold only so much for it. The history's log names the cause.
      - alertname: BitflowHistoryDiskFull
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: b, installation: bitflow}
            exp_annotations:
              summary: The history's disk is full, so it deletes its oldest data early.
              description: Grow the volume, record fewer sources, or lower history.retention or history.maxSize.

  - name: two replicas see the same conflicts, and one during a handover passes
    interval: 1m
    input_series:
      - {series: 'bitflow_namespace_conflicts{namespace="a", installation="bitflow", instance="1"}', values: 2x20}
      - {series: 'bitflow_namespace_conflicts{namespace="a", installation="bitflow", instance="2"}', values: 2x20}
      - {series: 'bitflow_namespace_conflicts{namespace="b", installation="bitflow", instance="3"}', values: 1x5 0x15}
    alert_rule_test:
      - {alertname: BitflowNamespaceConflict, eval_time: 14m, exp_alerts: []}
      - alertname: BitflowNamespaceConflict
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, installation: bitflow}
            exp_annotations:
              summary: Another installation holds 2 of this one's namespaces.
              description: This one does nothing there. The Lease bitflow-installation in each namespace names the holder.

  - name: errors that go on count, unlike a burst or another operator's
    interval: 1m
    input_series:
      - {series: 'controller_runtime_reconcile_errors_total{namespace="a", installation="bitflow", component="pod-manager", instance="1"}', values: 0+12x10 120x20}
      - {series: 'controller_runtime_reconcile_errors_total{namespace="a", installation="bitflow", component="pod-manager", instance="2"}', values: 0x10 0+12x20}
      - {series: 'controller_runtime_reconcile_errors_total{namespace="b", installation="bitflow", component="pod-manager", instance="3"}', values: 0 500x30}
      - {series: 'controller_runtime_reconcile_errors_total{job="another"}', values: 0+12x30}
    alert_rule_test:
      - {alertname: BitflowReconcileFailing, eval_time: 15m, exp_alerts: []}
      - alertname: BitflowReconcileFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, installation: bitflow, component: pod-manager}
            exp_annotations:
              summary: The pod-manager keeps failing at some of its work.
              description: The leader's log has the errors, such as a missing right or a webhook's refusal.

  - name: a step stays not ready through a change of leader and of reason
    interval: 1m
    input_series:
      - {series: 'bitflow_step_ready{namespace="a", installation="bitflow", step_namespace="team", step="detect", reason="NoRoom", instance="1"}', values: 0x8 stale}
      - {series: 'bitflow_step_ready{namespace="a", installation="bitflow", step_namespace="team", step="detect", reason="OOMKilled", instance="2"}', values: _x11 0x8 stale}
      - {series: 'bitflow_step_ready{namespace="a", installation="bitflow", step_namespace="team", step="detect", reason="PodsReady", instance="2"}', values: _x20 1x5}
      - {series: 'bitflow_step_ready{namespace="b", installation="bitflow", step_namespace="team", step="paused", reason="Suspended", instance="3"}', values: 0x25}
      - {series: 'bitflow_step_ready{namespace="b", installation="bitflow", step_namespace="team", step="large", reason="RollingOut", instance="3"}', values: 0x25}
      - {series: 'bitflow_step_ready{namespace="b", installation="bitflow", step_namespace="team", step="sink", reason="WaitingForSource", instance="3"}', values: 0x25}
    alert_rule_test:
      - {alertname: BitflowStepNotReady, eval_time: 14m, exp_alerts: []}
      - alertname: BitflowStepNotReady
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, installation: bitflow, step_namespace: team, step: detect}
            exp_annotations:
              summary: The step team/detect is invalid, or lacks ready pods.
              description: Its Ready condition says why, in kubectl -n team describe bitflow-step detect
      - {alertname: BitflowStepNotReady, eval_time: 20m, exp_alerts: []}

  - name: restarts that go on count, unlike a burst or a user's edits
    interval: 1m
    input_series:
      - {series: 'bitflow_pods_deleted_total{namespace="a", installation="bitflow", cause="ended", instance="1"}', values: 0+1x20 stale}
      - {series: 'bitflow_pods_deleted_total{namespace="a", installation="bitflow", cause="ended", instance="2"}', values: 0x20 0+1x20}
      - {series: 'bitflow_pods_deleted_total{namespace="b", installation="bitflow", cause="lost-node", instance="3"}', values: 0 100x40}
      - {series: 'bitflow_pods_deleted_total{namespace="b", installation="bitflow", cause="template", instance="3"}', values: 0+5x40}
    alert_rule_test:
      - {alertname: BitflowPodsRestarting, eval_time: 30m, exp_alerts: []}
      - alertname: BitflowPodsRestarting
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, installation: bitflow, cause: ended}
            exp_annotations:
              summary: Analysis pods keep losing their models, with the cause ended.
              description: The steps' Events with the reason Deleted name the pods.

  - name: a budget stays exceeded through a change of leader, and a full one is fine
    interval: 1m
    input_series:
      - {series: 'bitflow_node_budget_use{namespace="a", installation="bitflow", node="node-1", resource="cpu", instance="1"}', values: 0.3x8 stale}
      - {series: 'bitflow_node_budget{namespace="a", installation="bitflow", node="node-1", resource="cpu", instance="1"}', values: 0.2x8 stale}
      - {series: 'bitflow_node_budget_use{namespace="a", installation="bitflow", node="node-1", resource="cpu", instance="2"}', values: _x11 0.3x8 0.2x5}
      - {series: 'bitflow_node_budget{namespace="a", installation="bitflow", node="node-1", resource="cpu", instance="2"}', values: _x11 0.2x14}
      - {series: 'bitflow_node_budget_use{namespace="b", installation="bitflow", node="node-1", resource="cpu", instance="3"}', values: 0.2x25}
      - {series: 'bitflow_node_budget{namespace="b", installation="bitflow", node="node-1", resource="cpu", instance="3"}', values: 0.2x25}
    alert_rule_test:
      - {alertname: BitflowBudgetExceeded, eval_time: 14m, exp_alerts: []}
      - alertname: BitflowBudgetExceeded
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, installation: bitflow, node: node-1, resource: cpu}
            exp_annotations:
              summary: Analysis on node-1 takes 150% of its cpu budget.
              description: The pods cannot shrink further, and the node gets no new ones. Raise the budget, or delete a pod to move it.
      - {alertname: BitflowBudgetExceeded, eval_time: 20m, exp_alerts: []}

  - name: a step stays disconnected through a change of leader, and a short cut is no trouble
    interval: 1m
    input_series:
      - {series: 'bitflow_pod_connectivity{namespace="a", installation="bitflow", step_namespace="n", step="cut", state="Partial", instance="1"}', values: 1x8 stale}
      - {series: 'bitflow_pod_connectivity{namespace="a", installation="bitflow", step_namespace="n", step="cut", state="Partial", instance="2"}', values: _x10 1x8 0x8}
      - {series: 'bitflow_pod_connectivity{namespace="a", installation="bitflow", step_namespace="n", step="brief", state="None", instance="1"}', values: 1x5 0x20}
      - {series: 'bitflow_pod_connectivity{namespace="a", installation="bitflow", step_namespace="n", step="brief", state="Full", instance="1"}', values: 0x5 1x20}
    alert_rule_test:
      - {alertname: BitflowStepDisconnected, eval_time: 14m, exp_alerts: []}
      - alertname: BitflowStepDisconnected
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, installation: bitflow, step_namespace: "n", step: cut}
            exp_annotations:
              summary: Pods of the step n/cut run, but lack some of their connections.
              description: Each pod's condition bitflow.com/Connected names them. Nothing is restarted for this.
      - {alertname: BitflowStepDisconnected, eval_time: 23m, exp_alerts: []}

  - name: a step stays degraded, and one that recovers soon is no trouble
    interval: 1m
    input_series:
      - {series: 'bitflow_degraded_pods{namespace="a", installation="bitflow", step_namespace="n", step="full", reason="TooManyStreams"}', values: 2x18 stale}
      - {series: 'bitflow_degraded_pods{namespace="a", installation="bitflow", step_namespace="n", step="brief", reason="TooManyStreams"}', values: 1x5 stale}
    alert_rule_test:
      - {alertname: BitflowStepDegraded, eval_time: 14m, exp_alerts: []}
      - alertname: BitflowStepDegraded
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, installation: bitflow, step_namespace: "n", step: full, reason: TooManyStreams}
            exp_annotations:
              summary: Pods of the step n/full run, but do only part of their work (TooManyStreams).
              description: The step's condition Degraded says what to do. Nothing is restarted for this.
      - {alertname: BitflowStepDegraded, eval_time: 23m, exp_alerts: []}

  - name: checkpoints fail in a pod that saves none, whatever its neighbour does
    interval: 1m
    input_series:
      - {series: 'bitflow_step_checkpoints_total{namespace="a", installation="bitflow", step_namespace="n", step="s", pod="full", result="failed"}', values: 0+1x10}
      - {series: 'bitflow_step_checkpoints_total{namespace="a", installation="bitflow", step_namespace="n", step="s", pod="full", result="saved"}', values: 7x8 8 9}
      - {series: 'bitflow_step_checkpoints_total{namespace="a", installation="bitflow", step_namespace="n", step="s", pod="once", result="failed"}', values: 0 1x9}
      - {series: 'bitflow_step_checkpoints_total{namespace="a", installation="bitflow", step_namespace="n", step="s", pod="once", result="saved"}', values: 0 0+1x9}
    alert_rule_test:
      - {alertname: BitflowCheckpointsFailing, eval_time: 5m, exp_alerts: []}
      - alertname: BitflowCheckpointsFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, installation: bitflow, step_namespace: "n", step: s}
            exp_annotations:
              summary: The step n/s cannot save checkpoints in 1 of its pods.
              description: A restart would lose all that they have learned since the last one. Their logs have the cause, such as a full volume.
      - {alertname: BitflowCheckpointsFailing, eval_time: 9m, exp_alerts: []}

  - name: a region alerts at once when it fails, and after a while when it swings between Unhealthy and Resetting
    interval: 1m
    input_series:
      - {series: 'bitflow_region_state{namespace="a", installation="bitflow", region_namespace="n", region="r", state="Unhealthy"}', values: 1x7 0x12}
      - {series: 'bitflow_region_state{namespace="a", installation="bitflow", region_namespace="n", region="r", state="Resetting"}', values: 0x7 1x8 0x3}
      - {series: 'bitflow_region_state{namespace="a", installation="bitflow", region_namespace="n", region="r", state="Failed"}', values: 0x16 1x3}
      - {series: 'bitflow_region_state{namespace="b", installation="bitflow", region_namespace="n", region="r", state="Processing"}', values: 1x20}
    alert_rule_test:
      - {alertname: BitflowRegionUnhealthy, eval_time: 14m, exp_alerts: []}
      - alertname: BitflowRegionUnhealthy
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, installation: bitflow, region_namespace: "n", region: r}
            exp_annotations:
              summary: The region n/r lacks a member, or keeps rolling back.
              description: Its Ready condition says why, in kubectl -n n describe bitflow-region r
      - {alertname: BitflowRegionFailed, eval_time: 16m, exp_alerts: []}
      - alertname: BitflowRegionFailed
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: a, installation: bitflow, region_namespace: "n", region: r}
            exp_annotations:
              summary: The region n/r has used up its resets, and processes nothing.
              description: Its Ready condition has the cause. Once that is cured, give its annotation bitflow.com/reset a new value.
