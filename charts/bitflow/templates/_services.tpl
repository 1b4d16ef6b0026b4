{{/* Generated from tools/catalog and services/NAME/rules.tpl by `make generate`. Do not edit. */}}

{{- define "bitflow.services" -}}
{{- $on := list }}
{{- if include "bitflow.analysis" . }}
{{- $on = splitList " " "matcher scheduler pod-manager pipeline-manager coordinator gateway" }}
{{- if (get .Values "discovery" | default dict).enabled }}{{ $on = append $on "discovery" }}{{ end }}
{{- if (get .Values "workflows" | default dict).enabled }}{{ $on = append $on "workflow-manager" }}{{ end }}
{{- if (get .Values "history" | default dict).enabled }}{{ $on = append $on "history" }}{{ end }}
{{- end }}
{{- if (get .Values "cassandra" | default dict).enabled }}{{ $on = append $on "k8ssandra-manager" }}{{ end }}
{{- if (get .Values "cassandra" | default dict).enabled }}{{ $on = append $on "datacenter-manager" }}{{ end }}
{{- if (get .Values "ndb" | default dict).enabled }}{{ $on = append $on "ndb-manager" }}{{ end }}
{{- join " " $on | required "analysis.enabled is false, and no database is enabled: there is nothing to install" }}
{{- end }}

{{- define "bitflow.databases" -}}
cassandra ndb
{{- end }}

{{- define "bitflow.databaseOf" -}}
{{- if eq . "k8ssandra-manager" }}cassandra{{ end }}
{{- if eq . "datacenter-manager" }}cassandra{{ end }}
{{- if eq . "ndb-manager" }}ndb{{ end }}
{{- end }}

{{- define "bitflow.services.all" -}}
matcher scheduler pod-manager pipeline-manager coordinator gateway discovery workflow-manager history k8ssandra-manager datacenter-manager ndb-manager
{{- end }}

{{- define "bitflow.services.analysis" -}}
matcher scheduler pod-manager pipeline-manager coordinator gateway discovery
{{- end }}

{{- define "bitflow.services.single" -}}
history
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
  # The gateway passes an analysis pod's log on to callers who have this right themselves.
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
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
  # It shows a database only to callers who may list that kind themselves. The kinds need not exist.
  - {apiGroups: [k8ssandra.io], resources: [k8ssandraclusters, cassandrabackups, cassandrarestores], verbs: [list, watch]}
  - {apiGroups: [cassandra.datastax.com], resources: [cassandradatacenters], verbs: [list, watch]}
  - {apiGroups: [mysql.oracle.com], resources: [ndbs, ndbbackups, ndbrestores], verbs: [list, watch]}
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

{{- define "bitflow.rules.history" -}}
{{- /* A database may be in any namespace, so templates/history.yaml has the right to find it. */}}
own: []
{{- end }}

{{- define "bitflow.rules.k8ssandra-manager" -}}
served:
  - {apiGroups: [k8ssandra.io], resources: [k8ssandraclusters, cassandrarestores], verbs: [list, watch]}
  - {apiGroups: [k8ssandra.io], resources: [reapers, stargates, cassandrabackups], verbs: [get, list, watch, create, patch, delete]}
  - apiGroups: [k8ssandra.io]
    resources:
      [k8ssandraclusters/status, reapers/status, stargates/status, cassandrabackups/status, cassandrarestores/status,
       k8ssandraclusters/finalizers, reapers/finalizers, stargates/finalizers, cassandrabackups/finalizers, cassandrarestores/finalizers]
    verbs: [update]
  - {apiGroups: [cassandra.datastax.com], resources: [cassandradatacenters], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [""], resources: [services], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [""], resources: [pods, persistentvolumeclaims], verbs: [list]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [monitoring.coreos.com], resources: [servicemonitors, prometheusrules], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [bitflow-cassandra], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- end }}

{{- define "bitflow.rules.datacenter-manager" -}}
served:
  - {apiGroups: [cassandra.datastax.com], resources: [cassandradatacenters], verbs: [list, watch]}
  - {apiGroups: [cassandra.datastax.com], resources: [cassandradatacenters/status, cassandradatacenters/finalizers], verbs: [update]}
  - {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [""], resources: [services], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [""], resources: [pods, persistentvolumeclaims], verbs: [list, watch, patch, delete]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [bitflow-cassandra], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- end }}

{{- define "bitflow.rules.ndb-manager" -}}
served:
  - {apiGroups: [mysql.oracle.com], resources: [ndbs], verbs: [list, watch, patch]}
  - {apiGroups: [mysql.oracle.com], resources: [ndbbackups], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [mysql.oracle.com], resources: [ndbrestores], verbs: [list, watch]}
  - apiGroups: [mysql.oracle.com]
    resources: [ndbs/status, ndbbackups/status, ndbrestores/status, ndbs/finalizers, ndbbackups/finalizers, ndbrestores/finalizers]
    verbs: [update]
  - {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [""], resources: [services, configmaps], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create]}
  - {apiGroups: [monitoring.coreos.com], resources: [servicemonitors, prometheusrules], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [bitflow-ndb], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- end }}
