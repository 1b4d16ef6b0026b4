{{- $name := include "bitflow.fullname" . }}
{{- $read := list "get" "list" "watch" }}
{{- range $database := include "bitflow.databases.enabled" . | fromJsonArray }}
{{- /* Who may edit a cluster can choose its pods' images and Secrets, as with a StatefulSet. */}}
{{- range $role, $verbs := dict "view" $read "edit" (concat $read (list "create" "update" "patch" "delete" "deletecollection")) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-{{ $database }}-{{ eq $role "view" | ternary "viewer" "editor" }}.{{ $.Release.Namespace }}
  labels:
    {{- include "bitflow.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: {{ quote $.Values.rbac.aggregate }}
rules:
  {{- range $path, $_ := $.Files.Glob (print "files/crds/" $database "/*.yaml") }}
  {{- $crd := ($.Files.Get $path | fromYaml).spec }}
  - {apiGroups: [{{ $crd.group }}], resources: [{{ $crd.names.plural }}], verbs: {{ toJson $verbs }}}
  {{- end }}
{{- end }}
{{- end }}
