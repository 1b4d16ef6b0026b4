{{/*
All that a component may do, given that component. Its rules hold in the release's namespace (own), in
the one that is served or in all (served), or everywhere (cluster). A service has its rules in its own
folder, besides those that all have in the release's namespace (service).
*/}}
{{- define "bitflow.rules" -}}
{{- $name := include "bitflow.fullname" .root -}}
{{- $values := .root.Values -}}
{{- $secret := include "bitflow.tlsSecret" .root | quote -}}
{{- if has .name (include "bitflow.services" .root | splitList " ") }}
service:
  # A creation cannot be limited by name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $name }}-{{ .name }}], verbs: [get, update]}
  {{- if not (include "bitflow.databaseOf" .name) }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ $secret }}], verbs: [get, list, watch]}
  {{- end }}
{{ include (print "bitflow.rules." .name) . }}

{{- else if eq .name "viewer" }}
served:
  - {apiGroups: [bitflow.com], resources: [bitflow-sources, bitflow-steps, bitflow-regions], verbs: [get, list, watch]}
  - {apiGroups: [serverless.tass.io], resources: [functions, workflows, workflowruntimes], verbs: [get, list, watch]}
  - {apiGroups: [k8ssandra.io], resources: [k8ssandraclusters, cassandrabackups, cassandrarestores], verbs: [list]}
  - {apiGroups: [cassandra.datastax.com], resources: [cassandradatacenters], verbs: [list]}
  - {apiGroups: [mysql.oracle.com], resources: [ndbs, ndbbackups, ndbrestores], verbs: [list]}
cluster:
  - {apiGroups: [""], resources: [nodes], verbs: [list]}

{{- else if eq .name "invoker" }}
served:
  - {apiGroups: [serverless.tass.io], resources: [workflows/invoke], verbs: [create]}

{{- else if eq .name "collector" }}
  {{- $sources := `{apiGroups: [bitflow.com], resources: [bitflow-sources], verbs: [list, watch, create, update]}` }}
{{ $values.allNamespaces | default false | ternary "own" "served" }}:
  - {{ $sources }}
cluster:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}

{{- else if eq .name "cleanup" }}
own:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [pods], resourceNames: [{{ $name }}-test], verbs: [delete]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames:
      {{- range include "bitflow.services.all" .root | splitList " " }}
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
  {{- range include "bitflow.databases" .root | splitList " " }}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [bitflow-{{ . }}], verbs: [list, delete]}
  {{- end }}
{{- end }}
{{- end }}
