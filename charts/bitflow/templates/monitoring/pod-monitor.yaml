{{- if and (include "bitflow.analysis" .) .Values.monitoring.serviceMonitor.enabled }}
{{- $name := include "bitflow.fullname" . }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "bitflow.monitoring.metadata" (dict "root" . "name" (print $name "-agents") "labels" .Values.monitoring.serviceMonitor.labels) | nindent 2 }}
spec:
  namespaceSelector:
    {{- with include "bitflow.served" . }}
    matchNames: [{{ quote . }}]
    {{- else }}
    any: true
    {{- end }}
  selector:
    matchLabels:
      bitflow.com/agent: "true"
      bitflow.com/installation: {{ $name | quote }}
      bitflow.com/installation-namespace: {{ .Release.Namespace | quote }}
  podMetricsEndpoints:
    - port: agent
      {{- with .Values.monitoring.serviceMonitor.interval }}
      interval: {{ . | quote }}
      {{- end }}
      # As on the services' series, namespace is the operator's, and step_namespace the step's.
      relabelings:
        - action: replace
          targetLabel: step_namespace
          sourceLabels: [__meta_kubernetes_namespace]
        - action: replace
          targetLabel: namespace
          replacement: {{ .Release.Namespace | quote }}
        - action: replace
          targetLabel: installation
          replacement: {{ $name | quote }}
        - action: replace
          targetLabel: component
          replacement: agent
{{- end }}
