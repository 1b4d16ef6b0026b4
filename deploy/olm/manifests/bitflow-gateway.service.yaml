# Generated from charts/bitflow by `make generate`. Do not edit.
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: gateway
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-gateway
  name: bitflow-gateway
spec:
  ports:
  - appProtocol: http
    name: http
    port: 8888
    targetPort: http
  - appProtocol: tls
    name: https
    port: 8443
    targetPort: https
  - appProtocol: http
    name: metrics
    port: 8080
    targetPort: metrics
  selector:
    bitflow.com/service: bitflow-gateway
