{{- if include "bitflow.analysis" . }}
{{- $name := include "bitflow.fullname" . }}
# Bind these two to people, in a namespace or in the whole cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-viewer.{{ .Release.Namespace }}
  labels:
    {{- include "bitflow.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: {{ quote .Values.rbac.aggregate }}
rules:
  - {apiGroups: [bitflow.com], resources: [bitflow-sources, bitflow-steps, bitflow-regions], verbs: [get, list, watch]}
  - {apiGroups: [serverless.tass.io], resources: [functions, workflows, workflowruntimes], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-editor.{{ .Release.Namespace }}
  labels:
    {{- include "bitflow.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: {{ quote .Values.rbac.aggregate }}
rules:
  - apiGroups: [bitflow.com]
    resources: [bitflow-sources, bitflow-steps, bitflow-regions]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - {apiGroups: [bitflow.com], resources: [bitflow-steps/scale], verbs: [get, update, patch]}
---
# For people outside the cluster: finding the gateway, and forwarding a port to it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "bitflow.component.metadata" (dict "root" . "name" "connect") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [services, pods], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
---
# A client certificate cannot be shown to the gateway, so its holder borrows the viewer's account.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "bitflow.component.metadata" (dict "root" . "name" "viewer-token") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [{{ $name }}-viewer], verbs: [create]}
{{- include "bitflow.account" (dict "root" . "name" "viewer" "role" (print $name "-viewer-account")) }}
{{- if (.Values.workflows).enabled }}
---
# This one is apart from the editor's, as storing code takes the right to write every ConfigMap of a namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-workflow-editor.{{ .Release.Namespace }}
  labels:
    {{- include "bitflow.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: {{ quote .Values.rbac.aggregate }}
rules:
  - apiGroups: [serverless.tass.io]
    resources: [functions, workflows, workflowruntimes, workflowruntimes/scale]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - {apiGroups: [serverless.tass.io], resources: [workflows/invoke], verbs: [create]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, patch]}
---
# To invoke a workflow, the holder of a client certificate borrows the invoker's account.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "bitflow.component.metadata" (dict "root" . "name" "invoker-token") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [{{ $name }}-invoker], verbs: [create]}
{{- include "bitflow.account" (dict "root" . "name" "invoker") }}
{{- end }}
{{- end }}
