{{/*
All that a component may do, given that component. Its rules hold in the release's namespace (own), in
the one that is served or in all (served), or everywhere (cluster).
*/}}
{{- define "bitflow.rules" -}}
{{- $name := include "bitflow.fullname" .root -}}
{{- $values := .root.Values -}}
{{- $secret := include "bitflow.tlsSecret" .root | quote -}}
own:
{{- if has .name (include "bitflow.services" .root | splitList " ") }}
  # A creation cannot be limited by name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $name }}-{{ .name }}], verbs: [get, update]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ $secret }}], verbs: [get, list, watch]}
{{- end }}

{{- if eq .name "matcher" }}
  {{- if not $values.tls.existingSecret }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ $secret }}], verbs: [update]}
  {{- end }}
served:
  - {apiGroups: [bitflow.com], resources: [bitflow-sources, bitflow-steps], verbs: [get, list, watch]}
  - {apiGroups: [bitflow.com], resources: [bitflow-sources/status], verbs: [update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [bitflow-installation], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}

{{- else if eq .name "scheduler" }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $name }}-config], verbs: [list, watch]}
served:
  - {apiGroups: [""], resources: [limitranges], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
cluster:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  # A Node's Events are kept in the namespace default.
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}

{{- else if eq .name "pod-manager" }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $name }}-config], verbs: [get, list, watch]}
  {{- if eq $values.ownership "pod" }}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [""], resources: [pods/finalizers], verbs: [update]}
  {{- end }}
served:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  # Checkpoints have a claim of their own, or a folder in a shared one, of which a ConfigMap keeps the record.
  - {apiGroups: [""], resources: [persistentvolumeclaims, configmaps], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [bitflow.com], resources: [bitflow-steps], verbs: [get]}
  - {apiGroups: [bitflow.com], resources: [bitflow-steps/status], verbs: [patch]}
  # Some clusters ask this of whoever sets blockOwnerDeletion.
  - {apiGroups: [bitflow.com], resources: [bitflow-steps/finalizers], verbs: [update]}
cluster:
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}

{{- else if eq .name "pipeline-manager" }}
  {{- if eq $values.ownership "pod" }}
  - {apiGroups: [""], resources: [pods/finalizers], verbs: [update]}
  {{- end }}
served:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  - {apiGroups: [bitflow.com], resources: [bitflow-sources], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [bitflow.com], resources: [bitflow-steps/finalizers], verbs: [update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}

{{- else if eq .name "coordinator" }}
served:
  - {apiGroups: [bitflow.com], resources: [bitflow-regions], verbs: [get, list, watch]}
  - {apiGroups: [bitflow.com], resources: [bitflow-regions/status], verbs: [update]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [bitflow-installation], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}

{{- else if eq .name "workflow-manager" }}
served:
  - {apiGroups: [serverless.tass.io], resources: [functions, workflows], verbs: [list, watch]}
  # It deletes none, but some clusters ask that right of whoever gives an owner to one that a user has declared.
  - {apiGroups: [serverless.tass.io], resources: [workflowruntimes], verbs: [get, list, watch, create, update, delete]}
  - apiGroups: [serverless.tass.io]
    resources: [functions/status, workflows/status, workflowruntimes/status, workflows/finalizers, workflowruntimes/finalizers]
    verbs: [update]
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, update]}
  - {apiGroups: [""], resources: [services], verbs: [get, list, watch, create, update]}
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [bitflow-installation], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}

{{- else if eq .name "discovery" }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $name }}-config], verbs: [list, watch]}
served:
  - {apiGroups: [""], resources: [pods, services], verbs: [get, list, watch]}
  - {apiGroups: [bitflow.com], resources: [bitflow-sources], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [bitflow-installation], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}

{{- else if eq .name "gateway" }}
cluster:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}

{{- else if eq .name "viewer" }}
served:
  - {apiGroups: [bitflow.com], resources: [bitflow-sources, bitflow-steps, bitflow-regions], verbs: [get, list, watch]}
  - {apiGroups: [serverless.tass.io], resources: [functions, workflows, workflowruntimes], verbs: [get, list, watch]}
cluster:
  - {apiGroups: [""], resources: [nodes], verbs: [list]}

{{- else if eq .name "invoker" }}
served:
  - {apiGroups: [serverless.tass.io], resources: [workflows/invoke], verbs: [create]}

{{- else if eq .name "collector" }}
  {{- $sources := `{apiGroups: [bitflow.com], resources: [bitflow-sources], verbs: [list, watch, create, update]}` }}
  {{- if $values.allNamespaces }}
  - {{ $sources }}
  {{- else }}
served:
  - {{ $sources }}
  {{- end }}
cluster:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}

{{- else if eq .name "cleanup" }}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [pods], resourceNames: [{{ $name }}-test], verbs: [delete]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames:
      {{- range include "bitflow.services" .root | splitList " " | concat (list "discovery" "workflow-manager") | uniq }}
      - {{ $name }}-{{ . }}
      {{- end }}
    verbs: [delete]
served:
  - {apiGroups: [""], resources: [pods], verbs: [list, delete]}
  - {apiGroups: [bitflow.com], resources: [bitflow-sources], verbs: [list, delete]}
  # Also with workflows off, as they may have been on before.
  - {apiGroups: [apps], resources: [deployments], verbs: [list, delete]}
  - {apiGroups: [""], resources: [services], verbs: [list, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [bitflow-installation], verbs: [list, delete]}
{{- end }}
{{- end }}
