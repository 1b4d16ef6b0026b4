{{- if include "bitflow.analysis" . }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "bitflow.component.metadata" (dict "root" . "name" "config") | nindent 2 }}
data:
  {{- range $key, $value := .Values.settings }}
  {{- /* Printed plainly, a large number would have an exponent. */}}
  {{ quote $key }}: {{ kindIs "string" $value | ternary $value (toJson $value) | toJson }}
  {{- end }}
{{- end }}
