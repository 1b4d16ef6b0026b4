{{- range include "bitflow.services" . | splitList " " }}
{{- $component := dict "root" $ "name" . }}
---
apiVersion: v1
kind: Service
metadata: {{- include "bitflow.component.metadata" $component | nindent 2 }}
spec:
  selector: {{- include "bitflow.component.selector" $component | nindent 4 }}
  {{- if eq . "gateway" }}
  ports:
    - {name: http, port: 8888, targetPort: http, appProtocol: http}
    - {name: https, port: 8443, targetPort: https, appProtocol: tls}
  {{- else }}
  # Clients connect to every replica and check its health themselves, so the sooner they know of one the better.
  clusterIP: None
  publishNotReadyAddresses: true
  ports:
    # By the name alone, a mesh would expect plain gRPC, and this carries our own TLS.
    - {name: grpc, port: 9090, targetPort: grpc, appProtocol: tls}
  {{- end }}
    - {name: metrics, port: 8080, targetPort: metrics, appProtocol: http}
{{- end }}
