{{- /* Helm never upgrades what is in crds/, so these are templates. */ -}}
{{- if .Values.crds.install }}
{{- $folders := include "bitflow.analysis" . | empty | ternary list (list "") }}
{{- range include "bitflow.databases.enabled" . | fromJsonArray }}
{{- $folders = append $folders (print . "/") }}
{{- end }}
{{- range $folders }}
{{- range $path, $_ := $.Files.Glob (print "files/crds/" . "*.yaml") }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- /* Deleting a CRD would delete every object of its kind in the cluster. */}}
{{- $kept := dict "annotations" (dict "helm.sh/resource-policy" "keep") "labels" (include "bitflow.labels" $ | fromYaml) }}
---
{{ mustMerge $crd (dict "metadata" $kept) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
