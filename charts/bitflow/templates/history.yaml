{{- if has "history" (include "bitflow.services" . | splitList " ") }}
{{- $component := dict "root" . "name" "history" }}
{{- $account := include "bitflow.component.name" $component }}
{{- $history := include "bitflow.history" . | fromYaml }}
{{- $database := $history.database }}

{{- if and $history.claim (not $history.volume.existingClaim) }}
{{- $metadata := include "bitflow.component.metadata" $component | fromYaml }}
{{- /* Turning the history off, or an uninstall, must not cost the data. */}}
{{- $_ := merge $metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with $history.volume.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote $history.volume.size }}}
{{- end }}

{{- /* The rules by namespace. The database's spec names its Secrets, so those cannot be named here. */}}
{{- $places := dict }}
{{- range $value, $kind := dict "ndb" (list "mysql.oracle.com" "ndbs") "k8ssandraCluster" (list "k8ssandra.io" "k8ssandraclusters") }}
{{- with get $database $value }}
{{- $parts := splitList "/" . | reverse }}
{{- $_ := set $places (append $parts $.Release.Namespace | rest | first) (list
  (dict "apiGroups" (initial $kind) "resources" (rest $kind) "resourceNames" (list (first $parts)) "verbs" (list "get"))
  (dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "get"))) }}
{{- end }}
{{- end }}
{{- with $database.secret }}
{{- $rule := dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" (list .) "verbs" (list "get") }}
{{- $_ := append (get $places $.Release.Namespace | default list) $rule | set $places $.Release.Namespace }}
{{- end }}

{{- range $namespace, $rules := $places }}
{{- $role := print $account "-database." $.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $role }}
  namespace: {{ quote $namespace }}
  {{- include "bitflow.component.marks" $component | nindent 2 }}
rules: {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $role }}
  namespace: {{ quote $namespace }}
  {{- include "bitflow.component.marks" $component | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}
