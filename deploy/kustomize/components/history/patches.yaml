# Generated from charts/bitflow by `make generate`. Do not edit.
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: gateway
    app.kubernetes.io/instance: bitflow
    app.kubernetes.io/name: bitflow
    app.kubernetes.io/version: 0.1.0
    bitflow.com/service: bitflow-gateway
  name: bitflow-gateway
spec:
  minReadySeconds: 10
  replicas: 2
  selector:
    matchLabels:
      bitflow.com/service: bitflow-gateway
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/component: gateway
        app.kubernetes.io/instance: bitflow
        app.kubernetes.io/name: bitflow
        app.kubernetes.io/version: 0.1.0
        bitflow.com/service: bitflow-gateway
    spec:
      containers:
      - args:
        - -select=bitflow.com/installation=bitflow
        - -select=bitflow.com/installation-namespace=$(POD_NAMESPACE)
        - -gateway-service=bitflow-gateway
        - -service-accounts=bitflow-matcher,bitflow-scheduler,bitflow-pod-manager,bitflow-pipeline-manager,bitflow-coordinator,bitflow-gateway,bitflow-discovery,bitflow-workflow-manager,bitflow-history,bitflow-k8ssandra-manager,bitflow-datacenter-manager,bitflow-ndb-manager,bitflow-viewer,bitflow-collector,bitflow-cleanup,bitflow-invoker
        - -ownership=step
        - -tls-secret=bitflow-tls
        - -stream-ranges=10.0.0.0/8,172.16.0.0/12,192.168.0.0/16
        - -history=bitflow-history:9090
        env:
        - name: OPERATOR_NAME
          value: bitflow
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: WATCH_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: CONFIG_MAP
          value: bitflow-config
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        image: bitflow.local/bitflow-gateway:0.1.0
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            sleep:
              seconds: 10
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: metrics
          periodSeconds: 10
          timeoutSeconds: 5
        name: gateway
        ports:
        - containerPort: 9090
          name: grpc
        - containerPort: 8080
          name: metrics
        - containerPort: 8888
          name: http
        - containerPort: 8443
          name: https
        readinessProbe:
          failureThreshold: 5
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 5
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 25m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: bitflow-gateway
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            bitflow.com/service: bitflow-gateway
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
