{{- if (.Values.cassandra).enabled }}
{{- $name := include "bitflow.fullname" . }}
{{- $read := list "get" "list" "watch" }}
{{- /* Who may edit a cluster can choose its pods' images and Secrets, as with a StatefulSet. */}}
{{- range $role, $verbs := dict "view" $read "edit" (concat $read (list "create" "update" "patch" "delete" "deletecollection")) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-cassandra-{{ eq $role "view" | ternary "viewer" "editor" }}.{{ $.Release.Namespace }}
  labels:
    {{- include "bitflow.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: {{ quote $.Values.rbac.aggregate }}
rules:
  - {apiGroups: [k8ssandra.io], resources: [k8ssandraclusters, reapers, stargates, cassandrabackups, cassandrarestores], verbs: {{ toJson $verbs }}}
  - {apiGroups: [cassandra.datastax.com], resources: [cassandradatacenters], verbs: {{ toJson $verbs }}}
{{- end }}
{{- end }}
