{{- if .Values.monitoring.rules.enabled }}
{{- $name := include "bitflow.fullname" . }}
{{- /* Narrowed to this installation, or each release would raise the alerts of all. */}}
{{- $own := printf "namespace=%q, installation=%q" .Release.Namespace $name }}
{{- $alerts := .Files.Get "files/monitoring/alerts.yaml" | replace `installation!=""` $own }}
{{- if not (include "bitflow.analysis" .) }}
{{- /* Its services are absent on purpose. */}}
{{- $alerts = regexReplaceAll `\s+or absent\(.*\)` $alerts "" }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "bitflow.monitoring.metadata" (dict "root" . "name" $name "labels" .Values.monitoring.rules.labels) | nindent 2 }}
spec: {{- $alerts | fromYaml | toYaml | nindent 2 }}
{{- end }}
