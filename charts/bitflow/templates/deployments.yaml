{{- $name := include "bitflow.fullname" . }}
{{- $services := include "bitflow.services" . | splitList " " }}
{{- $accounts := list }}
{{- /* Those that are turned off count too, so that turning one on changes no other. */}}
{{- range concat (include "bitflow.services.all" . | splitList " ") (list "viewer" "collector" "cleanup" "invoker") }}
{{- $accounts = append $accounts (print $name "-" .) }}
{{- end }}

{{- range $service := $services }}
{{- $component := dict "root" $ "name" $service "program" (print "bitflow-" $service) }}
{{- $values := include "bitflow.service.values" $component | fromYaml }}
{{- $_ := set $component "values" $values }}
{{- /* The image of the pods that a service starts is in an annotation, where kustomize can replace it. */}}
{{- $starts := "" }}
{{- $database := include "bitflow.databaseOf" $service }}
{{- if $database }}
{{- $agent := dict "image" (get $.Values $database).agentImage }}
{{- $starts = include "bitflow.pod.image" (dict "root" $ "program" (print "bitflow-" $database "-agent") "values" $agent) }}
{{- else if eq $service "pod-manager" }}
{{- $starts = include "bitflow.pod.image" $component }}
{{- else if eq $service "workflow-manager" }}
{{- $starts = include "bitflow.pod.image" (dict "root" $ "program" "bitflow-workflow-runtime" "values" $.Values.workflows) }}
{{- end }}
{{- $single := has $service (include "bitflow.services.single" $ | splitList " ") }}
{{- if $single }}
{{- /* No other replica could take over, so draining would only lengthen the gap. */}}
{{- $_ := set (set $values "drainSeconds" 0) "replicas" (min $values.replicas 1) }}
{{- end }}
{{- $history := eq $service "history" | ternary (include "bitflow.history" $) "" | fromYaml }}
{{- with and $history.claim (dig "volume" "fsGroup" 65532 $history | int) }}
{{- $_ := merge (dict) $values.podSecurityContext (dict "fsGroup" . "fsGroupChangePolicy" "OnRootMismatch") | set $values "podSecurityContext" }}
{{- end }}
{{- with $starts }}
{{- $_ := merge (dict "bitflow.com/pod-image" .) ($values.podAnnotations | default dict) | set $values "podAnnotations" }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "bitflow.component.metadata" $component | nindent 2 }}
spec:
  replicas: {{ int $values.replicas }}
  minReadySeconds: {{ int $values.minReadySeconds }}
  strategy:
    {{- if $single }}
    type: Recreate
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels: {{- include "bitflow.component.selector" $component | nindent 6 }}
  template:
    metadata: {{- include "bitflow.pod.metadata" $component | nindent 6 }}
    spec:
      {{- include "bitflow.pod.spec" $component | nindent 6 }}
      terminationGracePeriodSeconds: {{ add $values.drainSeconds 20 }}
      topologySpreadConstraints:
        {{- with $values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "bitflow.component.selector" $component | nindent 14 }}
        {{- end }}
      containers:
        - {{ include "bitflow.pod.container" $component | indent 10 | trim }}
          args:
            {{- if has $service (include "bitflow.services.analysis" $ | splitList " ") }}
            - -select=bitflow.com/installation={{ $name }}
            {{- /* A release of the same name that serves all namespaces would count these pods, and resize them. */}}
            - -select=bitflow.com/installation-namespace=$(POD_NAMESPACE)
            - -gateway-service={{ $name }}-gateway
            - -service-accounts={{ join "," $accounts }}
            - -ownership={{ $.Values.ownership }}
            {{- with $.Values.podPrefix }}
            - -pod-prefix={{ . }}
            {{- end }}
            {{- end }}
            {{- if $database }}
            {{- /* It has no certificate, and no other service calls it. */}}
            - -grpc-listen=127.0.0.1:9090
            - -agent-image=$(POD_IMAGE)
            {{- else }}
            - -tls-secret={{ include "bitflow.tlsSecret" $ }}
            {{- end }}
            {{- if and (eq $service "matcher") (not $.Values.tls.existingSecret) }}
            - -tls-issue
            {{- end }}
            {{- if and (eq $service "gateway") $.Values.streamRanges }}
            - {{ print "-stream-ranges=" (join "," $.Values.streamRanges) | toJson }}
            {{- end }}
            {{- if and (eq $service "gateway") ($.Values.sources).hidePasswords }}
            - -hide-list-passwords
            {{- end }}
            {{- if and (eq $service "gateway") ($.Values.history).enabled }}
            - -history={{ $name }}-history:9090
            {{- end }}
            {{- range $history.args }}
            - {{ toJson . }}
            {{- end }}
            {{- if and (eq $service "gateway") ($.Values.workflows).enabled }}
            - -workflow-manager={{ $name }}-workflow-manager:9090
            {{- with $.Values.workflows.tokenSecret }}
            - {{ print "-workflow-token-secret=" . | toJson }}
            {{- end }}
            {{- else if eq $service "pod-manager" }}
            - -own-image=$(POD_IMAGE)
            {{- else if eq $service "workflow-manager" }}
            - -runtime-image=$(POD_IMAGE)
            - {{ print "-runtime-pod=" (include "bitflow.runtime.pod" $) | toJson }}
            {{- end }}
            {{- range $values.args }}
            - {{ toJson . }}
            {{- end }}
          env:
            {{- include "bitflow.pod.installation" $ | nindent 12 }}
            - name: CONFIG_MAP
              value: {{ $name }}-config
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            {{- if $starts }}
            - name: POD_IMAGE
              valueFrom: {fieldRef: {fieldPath: "metadata.annotations['bitflow.com/pod-image']"}}
            {{- end }}
            {{- with $values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 9090}
            - {name: metrics, containerPort: 8080}
            {{- if eq $service "gateway" }}
            - {name: http, containerPort: 8888}
            - {name: https, containerPort: 8443}
            {{- end }}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            {{- with $values.readinessProbe }}{{ toYaml . | nindent 12 }}{{ end }}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            {{- with $values.livenessProbe }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- with int $values.drainSeconds }}
          # Requests keep coming until every kube-proxy and DNS cache has heard that the pod is going.
          lifecycle:
            preStop:
              sleep: {seconds: {{ . }}}
          {{- end }}
      {{- with $history.claim }}
          volumeMounts:
            - {name: history, mountPath: /history}
      volumes:
        - name: history
          persistentVolumeClaim: {claimName: {{ quote . }}}
      {{- end }}
{{- end }}
