# A step between your OpenTelemetry SDKs or Collectors and a backend. It takes OTLP over gRPC and HTTP, drops the Go
# runtime's metrics, renames one, and sends the rest on. Put your backend into the last line. docs/push.md has more.
apiVersion: v1
kind: Service
metadata: {name: otlp}
spec:
  selector: {app: otlp}
  ports: [{name: grpc, port: 4317}, {name: http, port: 4318}]
---
apiVersion: bitflow.com/v1
kind: BitflowSource
metadata: {name: otlp, labels: {type: otlp}}
spec: {url: "otlp://:4317"}
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata: {name: otlp-tidy}
spec:
  ingest: [{key: type, value: otlp}]
  template:
    metadata: {labels: {app: otlp}}
    spec:
      containers:
        - name: transform
          image: bitflow-step
          args: [
            transform, --in, $(BITFLOW_DATA_SOURCE), --in, "otlp+http://:4318",
            --ignore, '{__name__=~"go\\..*"}', --rename, system.cpu.load_average.1m=load,
            --out, "otlp://otel-collector.monitoring:4317",
          ]
