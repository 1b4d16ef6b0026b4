{{/* The installation's name. It leaves room for "-pipeline-manager" in 63 characters. */}}
{{- define "bitflow.fullname" -}}
{{- $name := contains "bitflow" .Release.Name | ternary .Release.Name (print .Release.Name "-bitflow") -}}
{{- $name = .Values.fullnameOverride | default $name | trunc 46 | trimSuffix "-" -}}
{{- if not (regexMatch "^[a-z][-a-z0-9]*$" $name) -}}
{{- fail (printf "%q cannot start the name of a Service, which has no dots and begins with a letter: set fullnameOverride" $name) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{/* The namespace that is served, or nothing for all. */}}
{{- define "bitflow.served" -}}
{{- if not .Values.allNamespaces -}}
{{- .Values.watchNamespace | default .Release.Namespace -}}
{{- else if .Values.watchNamespace -}}
{{- fail "set either watchNamespace or allNamespaces, not both" -}}
{{- end -}}
{{- end }}

{{/* Nothing if the analysis is off. An upgrade that reuses its values has none for this. */}}
{{- define "bitflow.analysis" -}}
{{- if dig "analysis" "enabled" true .Values.AsMap }}true
{{- else if or (.Values.workflows).enabled (.Values.discovery).enabled .Values.collector.enabled }}
{{- fail "workflows, discovery and the collector need analysis.enabled" }}
{{- end }}
{{- end }}

{{/* The databases that are turned on, as a JSON list. */}}
{{- define "bitflow.databases.enabled" -}}
{{- $on := list }}
{{- range include "bitflow.databases" . | splitList " " }}
{{- if (get $.Values . | default dict).enabled }}{{ $on = append $on . }}{{ end }}
{{- end }}
{{- toJson $on }}
{{- end }}

{{- define "bitflow.tlsSecret" -}}
{{- .Values.tls.existingSecret | default (print (include "bitflow.fullname" .) "-tls") -}}
{{- end }}

{{- define "bitflow.labels" -}}
app.kubernetes.io/name: bitflow
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | trunc 63 | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ print .Chart.Name "-" .Chart.Version | replace "+" "_" | trunc 63 | quote }}
{{- end }}

{{/*
The templates below take a component: a dict of "root" and "name", and optionally "hook", the event at
which Helm creates its objects.
*/}}

{{- define "bitflow.component.name" -}}
{{- $name := print (include "bitflow.fullname" .root) "-" .name -}}
{{- if gt (len $name) 63 }}{{ fail (printf "%q is too long for a Service: set a shorter fullnameOverride" $name) }}{{ end -}}
{{ $name }}
{{- end }}

{{/* Steps' templates are refused this label, so no analysis pod can pass for a service. */}}
{{- define "bitflow.component.selector" -}}
bitflow.com/service: {{ include "bitflow.component.name" . }}
{{- end }}

{{- define "bitflow.component.labels" -}}
{{ include "bitflow.labels" .root }}
app.kubernetes.io/component: {{ .name }}
{{ include "bitflow.component.selector" . }}
{{- end }}

{{- define "bitflow.component.metadata" -}}
name: {{ include "bitflow.component.name" . }}
namespace: {{ .root.Release.Namespace | quote }}
{{ include "bitflow.component.marks" . }}
{{- end }}

{{- define "bitflow.component.marks" -}}
labels: {{- include "bitflow.component.labels" . | nindent 2 }}
{{- with .hook }}
annotations:
  helm.sh/hook: {{ . }}
  helm.sh/hook-weight: {{ $.weight | default 0 | quote }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
{{- end }}
