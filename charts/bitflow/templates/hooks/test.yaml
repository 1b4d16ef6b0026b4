{{- if include "bitflow.analysis" . }}
{{- $name := include "bitflow.fullname" . }}
{{- $values := include "bitflow.hook.values" . | fromYaml }}
{{- $component := dict "root" . "name" "test" "program" "bitflow-hook" "values" $values "account" (print $name "-viewer") }}
{{- $hook := dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation" }}
{{- /* The pod stays, for `helm test --logs`. The cleanup removes it. */}}
{{- $_ := set $values "podAnnotations" (merge $hook ($values.podAnnotations | default dict)) -}}
apiVersion: v1
kind: Pod
metadata:
  name: {{ $name }}-test
  namespace: {{ quote .Release.Namespace }}
  {{- include "bitflow.pod.metadata" $component | nindent 2 }}
spec:
  {{- include "bitflow.pod.spec" $component | nindent 2 }}
  restartPolicy: Never
  containers:
    - {{ include "bitflow.pod.container" $component | indent 6 | trim }}
      args: [test{{ if (.Values.workflows).enabled }}, -workflows{{ end }}]
      env: {{- include "bitflow.pod.installation" . | nindent 8 }}
      volumeMounts:
        - {name: authority, mountPath: /etc/bitflow, readOnly: true}
  volumes:
    - name: authority
      secret:
        secretName: {{ include "bitflow.tlsSecret" . | quote }}
        items: [{key: ca.crt, path: ca.crt}]
{{- end }}
