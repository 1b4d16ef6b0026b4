# For a Prometheus in the cluster that has no Prometheus Operator: this does what the chart's
# ServiceMonitor and PodMonitor do, for every installation.
scrape_configs:
  - job_name: bitflow
    kubernetes_sd_configs:
      - role: pod
        selectors: [{role: pod, label: bitflow.com/service}]
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_phase, __meta_kubernetes_pod_container_port_name]
        regex: Running;metrics
        action: keep
      - source_labels: [__meta_kubernetes_namespace]
        target_label: namespace
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: pod
      - source_labels: [__meta_kubernetes_pod_label_bitflow_com_service]
        regex: (.+)-(matcher|scheduler|pod-manager|pipeline-manager|coordinator|gateway|discovery|workflow-manager|history|k8ssandra-manager|datacenter-manager|ndb-manager)
        target_label: installation
      - source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
        target_label: component

  - job_name: bitflow-agents
    kubernetes_sd_configs:
      - role: pod
        selectors: [{role: pod, label: bitflow.com/agent=true}]
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_phase, __meta_kubernetes_pod_container_port_name]
        regex: Running;agent
        action: keep
      - source_labels: [__meta_kubernetes_namespace]
        target_label: step_namespace
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: pod
      - source_labels: [__meta_kubernetes_pod_label_bitflow_com_installation_namespace]
        target_label: namespace
      - source_labels: [__meta_kubernetes_pod_label_bitflow_com_installation]
        target_label: installation
      - replacement: agent
        target_label: component
