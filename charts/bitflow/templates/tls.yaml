{{- if and (include "bitflow.analysis" .) (not .Values.tls.existingSecret) -}}
# The matcher fills this in. With no data here, an upgrade leaves the keys alone and Helm never sees them.
apiVersion: v1
kind: Secret
metadata: {{- include "bitflow.component.metadata" (dict "root" . "name" "tls") | nindent 2 }}
type: Opaque
{{- end }}
