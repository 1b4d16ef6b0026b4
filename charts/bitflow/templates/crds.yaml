{{- /* Helm never upgrades what is in crds/, so these are templates. */ -}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- /* Deleting a CRD would delete every object of its kind in the cluster. */}}
{{- $kept := dict "annotations" (dict "helm.sh/resource-policy" "keep") "labels" (include "bitflow.labels" $ | fromYaml) }}
---
{{ mustMerge $crd (dict "metadata" $kept) | toYaml }}
{{- end }}
{{- end }}
