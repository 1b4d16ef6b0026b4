{{/*
The history's values as YAML, given the root, with "claim" for the embedded store and "args" for its container.
`helm upgrade --reuse-values` from a release without them gives none of the defaults in values.yaml.
*/}}
{{- define "bitflow.history" -}}
{{- $history := mustMergeOverwrite (dict "volume" (dict "size" "10Gi") "database" dict) (deepCopy (.Values.history | default dict)) }}
{{- $database := $history.database }}
{{- $places := compact (list $database.url $database.ndb $database.k8ssandraCluster) }}
{{- if gt (len $places) 1 }}
{{- fail "history.database: give only one of url, ndb and k8ssandraCluster" }}
{{- else if regexMatch "://[^/@]*:.*@" ($database.url | default "") }}
{{- fail "history.database.url: whoever may read pods would see its password; put that into history.database.secret" }}
{{- else if and $database.secret (not $places) }}
{{- fail "history.database.secret needs one of url, ndb and k8ssandraCluster" }}
{{- else if not $places }}
{{- $_ := $history.volume.existingClaim | default (print (include "bitflow.fullname" .) "-history") | set $history "claim" }}
{{- end }}
{{- $args := list }}
{{- range $flag, $value := dict
  "dir" (empty $places | ternary "/history" "") "database-url" $database.url "ndb" $database.ndb "k8ssandra-cluster" $database.k8ssandraCluster
  "database-secret" $database.secret "retention" $history.retention "incident-retention" $history.incidentRetention "max-size" $history.maxSize }}
{{- if $value }}{{ $args = append $args (print "-" $flag "=" $value) }}{{ end }}
{{- end }}
{{- set $history "args" $args | toYaml }}
{{- end }}
