{{/*
A component's ServiceAccount, with one role and binding for each place where it has rules. "role" names
these otherwise than the account.
*/}}
{{- define "bitflow.account" -}}
{{- $account := include "bitflow.component.name" . -}}
{{- $own := .root.Release.Namespace -}}
{{- $rules := include "bitflow.rules" . | fromYaml -}}
{{- with $rules.Error }}{{ fail . }}{{ end -}}

{{- /* By namespace, where the empty one is the whole cluster. */ -}}
{{- $places := dict $own (concat ($rules.service | default list) ($rules.own | default list)) "" ($rules.cluster | default list) -}}
{{- $served := include "bitflow.served" .root -}}
{{- $_ := concat (get $places $served | default list) ($rules.served | default list) | uniq | set $places $served }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "bitflow.component.metadata" . | nindent 2 }}

{{- range $namespace, $granted := $places }}
{{- if $granted }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- /* Elsewhere, a release of the same name from another namespace may have its roles too. */}}
{{- $role := print ($.role | default $account) (eq $namespace $own | ternary "" (print "." $own)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $role }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  {{- include "bitflow.component.marks" $ | nindent 2 }}
rules: {{- toYaml $granted | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $role }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  {{- include "bitflow.component.marks" $ | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ quote $own }}}
{{- end }}
{{- end }}
{{- end }}
