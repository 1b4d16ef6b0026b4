---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: workflowruntimes.serverless.tass.io
spec:
  group: serverless.tass.io
  names:
    categories:
    - bitflow
    kind: WorkflowRuntime
    listKind: WorkflowRuntimeList
    plural: workflowruntimes
    shortNames:
    - wfrt
    singular: workflowruntime
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.updatedReplicas
      name: Updated
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          WorkflowRuntime runs the Workflow of the same name. The operator makes it, and its spec is then
          the user's to change. It owns a Deployment and a Service.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: WorkflowRuntimeSpec sizes a workflow.
            properties:
              replicas:
                default: 2
                description: Replicas is the number of pods.
                format: int32
                minimum: 0
                type: integer
              resources:
                description: Resources are those of each pod. Without them, they follow
                  from the functions' resources.
                properties:
                  limits:
                    description: Limits bound the runtime, the Go compiler and all
                      processes together.
                    properties:
                      cpu:
                        allOf:
                        - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        - pattern: ^[0-9]{1,12}(\.[0-9]{1,3})?[mk]?$
                        anyOf:
                        - type: integer
                        - type: string
                        description: CPU is a quantity, such as 1 or 250m.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must not be negative
                          rule: type(self) != int || self >= 0
                      memory:
                        allOf:
                        - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        - pattern: ^[0-9]{1,15}(\.[0-9]{1,3})?([KMGT]i|[mkMGT])?$
                        anyOf:
                        - type: integer
                        - type: string
                        description: Memory is a quantity, such as 128Mi.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must not be negative
                          rule: type(self) != int || self >= 0
                    type: object
                  requests:
                    description: Requests are what the pod is scheduled by.
                    properties:
                      cpu:
                        allOf:
                        - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        - pattern: ^[0-9]{1,12}(\.[0-9]{1,3})?[mk]?$
                        anyOf:
                        - type: integer
                        - type: string
                        description: CPU is a quantity, such as 1 or 250m.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must not be negative
                          rule: type(self) != int || self >= 0
                      memory:
                        allOf:
                        - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        - pattern: ^[0-9]{1,15}(\.[0-9]{1,3})?([KMGT]i|[mkMGT])?$
                        anyOf:
                        - type: integer
                        - type: string
                        description: Memory is a quantity, such as 128Mi.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must not be negative
                          rule: type(self) != int || self >= 0
                    type: object
                type: object
            type: object
          status:
            description: WorkflowRuntimeStatus is what the operator reports about
              a workflow's pods.
            properties:
              conditions:
                description: Conditions holds Ready.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is the generation of the runtime that
                  this status is about.
                format: int64
                type: integer
              pods:
                description: Pods lists the pods, by name.
                items:
                  description: RuntimePod is one pod of a workflow.
                  properties:
                    creationTimestamp:
                      description: CreationTimestamp is when the pod was created.
                      format: date-time
                      type: string
                    functions:
                      description: Functions lists the processes of each function,
                        as the pod last reported them.
                      items:
                        description: FunctionProcesses is the state of one function
                          in one pod.
                        properties:
                          error:
                            description: Error says why the function does not compile
                              or load.
                            type: string
                          name:
                            description: Name is the function's.
                            type: string
                          processes:
                            description: Processes counts the processes that have
                              loaded the function.
                            format: int32
                            type: integer
                        required:
                        - name
                        - processes
                        type: object
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    hostIP:
                      description: HostIP is its node's address.
                      type: string
                    name:
                      description: Name is the pod's.
                      type: string
                    podIP:
                      description: PodIP is the pod's address.
                      type: string
                    ready:
                      description: Ready is whether the pod takes requests.
                      type: boolean
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              readyReplicas:
                description: ReadyReplicas counts the pods that take requests.
                format: int32
                type: integer
              replicas:
                description: Replicas counts the pods that exist.
                format: int32
                type: integer
              selector:
                description: Selector selects the pods, for an autoscaler.
                type: string
              updatedReplicas:
                description: UpdatedReplicas counts the pods that run the current
                  flows and code.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
