# Prometheus alerting rules, for every installation that is scraped. The chart narrows them to its own.
# Where a value comes from the leader alone, a range bridges the gap that a change of leader leaves.
groups:
  - name: bitflow
    rules:
      - alert: BitflowServiceDown
        expr: |
          max by (namespace, installation, component) (up{installation!="", component!="agent"}) == 0
            or absent(up{installation!="", component="matcher"})
            or absent(up{installation!="", component="scheduler"})
            or absent(up{installation!="", component="pod-manager"})
            or absent(up{installation!="", component="pipeline-manager"})
            or absent(up{installation!="", component="coordinator"})
            or absent(up{installation!="", component="gateway"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of the {{ $labels.component }} answers.
          description: Running analysis pods are kept. Look at the service's pods, and at whether a NetworkPolicy admits Prometheus.

      - alert: BitflowNoLeader
        expr: |
          max by (namespace, installation, component) (
            bitflow_leader{installation!="", component=~"matcher|pod-manager|pipeline-manager|coordinator|discovery|workflow-manager|k8ssandra-manager|datacenter-manager|ndb-manager"}
          ) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.component }} has no leader, and writes nothing.
          description: Its log says whether it lacks the API server, the right to its Lease, a certificate or the matcher.

      - alert: BitflowAssignmentStreamDown
        expr: |
          max by (namespace, installation, component) (
            bitflow_assignment_stream_connected{installation!="", component=~"pod-manager|pipeline-manager|coordinator"}
              and on (namespace, instance) bitflow_leader{installation!=""} == 1
          ) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The leading {{ $labels.component }} is cut off from the matcher.
          description: Changes of sources and steps have no effect. Its log names the cause, such as DNS or a certificate.

      - alert: BitflowCertificateExpiring
        expr: |
          min by (namespace, installation) (bitflow_certificate_expiry_timestamp_seconds{installation!=""}) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The services' certificate expires in less than a week.
          description: They cannot connect to each other after that. Renew your own Secret, or see the matcher's log for why it does not.

      - alert: BitflowNamespaceConflict
        expr: |
          max by (namespace, installation) (bitflow_namespace_conflicts{installation!=""}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Another installation holds {{ $value }} of this one's namespaces.
          description: This one does nothing there. The Lease bitflow-installation in each namespace names the holder.

      - alert: BitflowReconcileFailing
        expr: |
          sum by (namespace, installation, component) (rate(controller_runtime_reconcile_errors_total{installation!=""}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.component }} keeps failing at some of its work.
          description: The leader's log has the errors, such as a missing right or a webhook's refusal.

      - alert: BitflowHistoryDown
        expr: |
          max by (namespace, installation) (bitflow_history_up{installation!=""}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The history cannot use its volume or its database.
          description: Detection and alerts go on, but pods can hold only so much for it. The history's log names the cause.

      - alert: BitflowHistoryDiskFull
        expr: |
          max by (namespace, installation) (bitflow_history_disk_full{installation!=""}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The history's disk is full, so it deletes its oldest data early.
          description: Grow the volume, record fewer sources, or lower history.retention or history.maxSize.

      # A step that waits for a source is left out, as the step upstream has the alert.
      - alert: BitflowStepNotReady
        expr: |
          max by (namespace, installation, step_namespace, step) (
            max_over_time(bitflow_step_ready{installation!="", reason!~"Suspended|RollingOut|WaitingForSource"}[3m])
          ) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The step {{ $labels.step_namespace }}/{{ $labels.step }} is invalid, or lacks ready pods.
          description: Its Ready condition says why, in kubectl -n {{ $labels.step_namespace }} describe bitflow-step {{ $labels.step }}

      # One burst, as when a node is lost, leaves the range before the alert is due.
      - alert: BitflowPodsRestarting
        expr: |
          sum by (namespace, installation, cause) (
            increase(bitflow_pods_deleted_total{installation!="", cause=~"ended|lost-node|resize"}[15m])
          ) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Analysis pods keep losing their models, with the cause {{ $labels.cause }}.
          description: The steps' Events with the reason Deleted name the pods.

      - alert: BitflowBudgetExceeded
        expr: |
          max by (namespace, installation, node, resource) (
            last_over_time(bitflow_node_budget_use{installation!=""}[3m]) / last_over_time(bitflow_node_budget{installation!=""}[3m])
          ) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Analysis on {{ $labels.node }} takes {{ $value | humanizePercentage }} of its {{ $labels.resource }} budget.
          description: The pods cannot shrink further, and the node gets no new ones. Raise the budget, or delete a pod to move it.

      - alert: BitflowStepDisconnected
        expr: |
          max by (namespace, installation, step_namespace, step) (
            max_over_time(bitflow_pod_connectivity{installation!="", state!="Full"}[3m])
          ) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pods of the step {{ $labels.step_namespace }}/{{ $labels.step }} run, but lack some of their connections.
          description: Each pod's condition bitflow.com/Connected names them. Nothing is restarted for this.

      - alert: BitflowStepDegraded
        expr: |
          max by (namespace, installation, step_namespace, step, reason) (
            max_over_time(bitflow_degraded_pods{installation!=""}[3m])
          ) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pods of the step {{ $labels.step_namespace }}/{{ $labels.step }} run, but do only part of their work ({{ $labels.reason }}).
          description: The step's condition Degraded says what to do. Nothing is restarted for this.

      # A failure that a success follows costs nothing.
      - alert: BitflowCheckpointsFailing
        expr: |
          count by (namespace, installation, step_namespace, step) (
            increase(bitflow_step_checkpoints_total{installation!="", result="failed"}[15m]) > 0
              unless ignoring (result) increase(bitflow_step_checkpoints_total{installation!="", result="saved"}[15m]) > 0
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The step {{ $labels.step_namespace }}/{{ $labels.step }} cannot save checkpoints in {{ $value }} of its pods.
          description: A restart would lose all that they have learned since the last one. Their logs have the cause, such as a full volume.

      - alert: BitflowRegionFailed
        expr: |
          max by (namespace, installation, region_namespace, region) (
            max_over_time(bitflow_region_state{installation!="", state="Failed"}[3m])
          ) == 1
        labels: {severity: critical}
        annotations:
          summary: The region {{ $labels.region_namespace }}/{{ $labels.region }} has used up its resets, and processes nothing.
          description: Its Ready condition has the cause. Once that is cured, give its annotation bitflow.com/reset a new value.

      - alert: BitflowRegionUnhealthy
        expr: |
          max by (namespace, installation, region_namespace, region) (
            max_over_time(bitflow_region_state{installation!="", state=~"Unhealthy|Resetting"}[3m])
          ) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The region {{ $labels.region_namespace }}/{{ $labels.region }} lacks a member, or keeps rolling back.
          description: Its Ready condition says why, in kubectl -n {{ $labels.region_namespace }} describe bitflow-region {{ $labels.region }}
