{{- if .Values.networkPolicy.enabled }}
{{- $name := include "bitflow.fullname" . }}
{{- $services := include "bitflow.services" . | splitList " " }}
{{- $helmTest := dict "podSelector" (dict "matchLabels" (dict "bitflow.com/service" (print $name "-test"))) }}

{{- range $service := $services }}
{{- $component := dict "root" $ "name" $service }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "bitflow.component.metadata" $component | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "bitflow.component.selector" $component | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- range $port := eq $service "gateway" | ternary (list "http" "https" "metrics") (list "metrics") }}
    - ports: [{port: {{ $port }}}]
      {{- with get $.Values.networkPolicy (print $port "From") }}
      from: {{- append . $helmTest | toYaml | nindent 8 }}
      {{- end }}
    {{- end }}
    {{- if ne $service "gateway" }}
    - ports: [{port: grpc}]
      from:
        - podSelector:
            matchExpressions:
              - key: bitflow.com/service
                operator: In
                values:
                  {{- range include "bitflow.services.all" $ | splitList " " }}
                  - {{ $name }}-{{ . }}
                  {{- end }}
    {{- end }}
{{- end }}
{{- end }}
