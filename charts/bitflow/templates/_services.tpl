{{/* Generated from tools/catalog and services/NAME/rules.tpl by `make generate`. Do not edit. */}}

{{- define "bitflow.services" -}}
matcher scheduler pod-manager pipeline-manager coordinator gateway
{{- if (get .Values "discovery" | default dict).enabled }} discovery{{ end }}
{{- if (get .Values "workflows" | default dict).enabled }} workflow-manager{{ end }}
{{- end }}

{{- define "bitflow.services.all" -}}
matcher scheduler pod-manager pipeline-manager coordinator gateway discovery workflow-manager
{{- end }}

{{- define "bitflow.services.analysis" -}}
matcher scheduler pod-manager pipeline-manager coordinator gateway discovery
{{- end }}

{{- define "bitflow.rules.matcher" -}}
own:
  {{- if not .root.Values.tls.existingSecret }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ include "bitflow.tlsSecret" .root | quote }}], verbs: [update]}
  {{- end }}
served:
  - {apiGroups: [bitflow.com], resources: [bitflow-sources, bitflow-steps], verbs: [get, list, watch]}
  - {apiGroups: [bitflow.com], resources: [bitflow-sources/status], verbs: [update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [bitflow-installation], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- end }}

{{- define "bitflow.rules.scheduler" -}}
own:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ include "bitflow.fullname" .root }}-config], verbs: [list, watch]}
served:
  - {apiGroups: [""], resources: [limitranges], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
cluster:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  # A Node's Events are kept in the namespace default.
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- end }}

{{- define "bitflow.rules.pod-manager" -}}
own:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ include "bitflow.fullname" .root }}-config], verbs: [get, list, watch]}
  {{- if eq .root.Values.ownership "pod" }}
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
{{- end }}

{{- define "bitflow.rules.pipeline-manager" -}}
own:
  {{- if eq .root.Values.ownership "pod" }}
  - {apiGroups: [""], resources: [pods/finalizers], verbs: [update]}
  {{- end }}
served:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  - {apiGroups: [bitflow.com], resources: [bitflow-sources], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [bitflow.com], resources: [bitflow-steps/finalizers], verbs: [update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- end }}

{{- define "bitflow.rules.coordinator" -}}
served:
  - {apiGroups: [bitflow.com], resources: [bitflow-regions], verbs: [get, list, watch]}
  - {apiGroups: [bitflow.com], resources: [bitflow-regions/status], verbs: [update]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [bitflow-installation], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- end }}

{{- define "bitflow.rules.gateway" -}}
cluster:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
served:
  {{- if (.root.Values.sources).secrets }}
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
  {{- else if (.root.Values.workflows).tokenSecret }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ quote .root.Values.workflows.tokenSecret }}], verbs: [get]}
  {{- end }}
{{- end }}

{{- define "bitflow.rules.discovery" -}}
own:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ include "bitflow.fullname" .root }}-config], verbs: [list, watch]}
served:
  - {apiGroups: [""], resources: [pods, services], verbs: [get, list, watch]}
  - {apiGroups: [bitflow.com], resources: [bitflow-sources], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [bitflow-installation], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- end }}

{{- define "bitflow.rules.workflow-manager" -}}
served:
  - {apiGroups: [serverless.tass.io], resources: [functions, workflows], verbs: [list, watch]}
  # It deletes none, but some clusters ask that right of whoever gives an owner to one that a user has declared.
  - {apiGroups: [serverless.tass.io], resources: [workflowruntimes], verbs: [get, list, watch, create, patch, delete]}
  - apiGroups: [serverless.tass.io]
    resources: [functions/status, workflows/status, workflowruntimes/status, workflows/finalizers, workflowruntimes/finalizers]
    verbs: [update]
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [""], resources: [services], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [bitflow-installation], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- end }}
