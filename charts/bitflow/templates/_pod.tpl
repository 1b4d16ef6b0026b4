{{/* What the pods of all components share. Each template takes a component that also has "values". */}}

{{- define "bitflow.pod.metadata" -}}
labels: {{- merge (include "bitflow.component.labels" . | fromYaml) (.values.podLabels | default dict) | toYaml | nindent 2 }}
{{- with .values.podAnnotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "bitflow.pod.spec" -}}
serviceAccountName: {{ .account | default (include "bitflow.component.name" .) }}
enableServiceLinks: false
securityContext: {{- toYaml .values.podSecurityContext | nindent 2 }}
{{- with .root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field, $value := pick .values "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ dict $field $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{/* For these two, the component also has "program". */}}
{{- define "bitflow.pod.image" -}}
{{- $image := .root.Values.image -}}
{{ .values.image | default (printf "%s/%s:%s" (trimSuffix "/" $image.registry) .program ($image.tag | default .root.Chart.AppVersion)) }}
{{- end }}

{{- define "bitflow.pod.container" -}}
name: {{ .name }}
image: {{ include "bitflow.pod.image" . | quote }}
imagePullPolicy: {{ .root.Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext: {{- toYaml .values.securityContext | nindent 2 }}
resources: {{- toYaml .values.resources | nindent 2 }}
{{- end }}

{{/*
The variables that name the installation, given the root. They refer to the pod's namespace where they
can, so that kustomize can move it.
*/}}
{{- define "bitflow.pod.installation" -}}
{{- $served := include "bitflow.served" . -}}
- name: OPERATOR_NAME
  value: {{ include "bitflow.fullname" . | quote }}
- name: POD_NAMESPACE
  valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
{{- if eq $served .Release.Namespace }}
- name: WATCH_NAMESPACE
  valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
{{- else if $served }}
- name: WATCH_NAMESPACE
  value: {{ quote $served }}
{{- end }}
{{- end }}

{{/* A service's values as YAML, given a component. */}}
{{- define "bitflow.service.values" -}}
{{ mustMergeOverwrite (deepCopy .root.Values.defaults) (get .root.Values.services .name | default dict) | toYaml }}
{{- end }}

{{/* The workflow manager's flag -runtime-pod, given the root. */}}
{{- define "bitflow.runtime.pod" -}}
{{- $pod := dict "imagePullPolicy" .Values.image.pullPolicy -}}
{{- range .Values.image.pullSecrets }}
{{- $_ := append (get $pod "imagePullSecrets" | default list) (dict "name" .) | set $pod "imagePullSecrets" }}
{{- end }}
{{- range $field, $value := omit .Values.workflows "enabled" "image" }}
{{- if $value }}{{ $_ := set $pod $field $value }}{{ end }}
{{- end }}
{{- toJson $pod }}
{{- end }}

{{/* The hooks' values as YAML, given the root. */}}
{{- define "bitflow.hook.values" -}}
{{- $shared := pick .Values.defaults "podSecurityContext" "securityContext" "priorityClassName" "nodeSelector" "tolerations" "affinity" -}}
{{- /* With a sidecar that keeps running, a hook would never end. */ -}}
{{- $_ := set $shared "podLabels" (dict "sidecar.istio.io/inject" "false") -}}
{{ mustMergeOverwrite (deepCopy $shared) .Values.hooks | toYaml }}
{{- end }}
