---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: workflows.serverless.tass.io
spec:
  group: serverless.tass.io
  names:
    categories:
    - bitflow
    kind: Workflow
    listKind: WorkflowList
    plural: workflows
    shortNames:
    - wf
    singular: workflow
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.readyReplicas
      name: Pods
      type: integer
    - jsonPath: .status.validationError
      name: Error
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Workflow is a graph of flows, each of which calls a function
          of the same namespace.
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
            description: WorkflowSpec says which functions a workflow calls, and in
              what order.
            properties:
              env:
                additionalProperties:
                  type: string
                description: Env holds environment variables for the functions' processes.
                type: object
              spec:
                description: Flows are the nodes of the graph.
                items:
                  description: Flow calls a function, and passes its result on.
                  properties:
                    conditions:
                      description: Conditions belong to a switch, which starts at
                        the one named root, or else the first.
                      items:
                        description: |-
                          Condition compares two operands, and picks a branch. An operand is `$` for a scalar result, a
                          path into the result such as `$.a.0`, or a literal.
                        properties:
                          comparision:
                            description: Comparision is another spelling of comparison.
                            x-kubernetes-preserve-unknown-fields: true
                          comparison:
                            description: 'Comparison is the right operand: a string,
                              a number or a boolean.'
                            x-kubernetes-preserve-unknown-fields: true
                          destination:
                            description: Destination holds the two branches.
                            properties:
                              isFalse:
                                description: IsFalse is taken otherwise.
                                properties:
                                  conditions:
                                    description: Conditions are evaluated on the result
                                      too. Each is the name of a condition of the
                                      same flow, or a whole condition.
                                    items:
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  flows:
                                    description: Flows name the flows that run on
                                      the result, concurrently.
                                    items:
                                      type: string
                                    type: array
                                type: object
                              isTrue:
                                description: IsTrue is taken if the condition holds.
                                properties:
                                  conditions:
                                    description: Conditions are evaluated on the result
                                      too. Each is the name of a condition of the
                                      same flow, or a whole condition.
                                    items:
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  flows:
                                    description: Flows name the flows that run on
                                      the result, concurrently.
                                    items:
                                      type: string
                                    type: array
                                type: object
                            type: object
                          name:
                            description: Name is unique in the flow.
                            type: string
                          operator:
                            description: Operator holds if `target operator comparison`
                              does. A bool takes only eq and ne.
                            enum:
                            - eq
                            - ne
                            - lt
                            - le
                            - gt
                            - ge
                            type: string
                          target:
                            description: Target is the left operand. The default is
                              `$`.
                            x-kubernetes-preserve-unknown-fields: true
                          type:
                            description: Type is what both operands have to be. A
                              float is any number.
                            enum:
                            - string
                            - int
                            - float
                            - bool
                            type: string
                        required:
                        - name
                        - operator
                        - type
                        type: object
                      type: array
                    function:
                      description: Function names a Function in the workflow's namespace.
                      type: string
                    name:
                      description: Name is unique in the workflow.
                      type: string
                    outputs:
                      description: Outputs name the flows that run on this one's result,
                        concurrently.
                      items:
                        type: string
                      type: array
                    role:
                      description: Role marks where a request starts and where it
                        ends. An orphan is both.
                      enum:
                      - start
                      - end
                      - orphan
                      type: string
                    statement:
                      description: Statement is direct (the default), or switch to
                        have the conditions choose where the result goes.
                      enum:
                      - direct
                      - switch
                      type: string
                  required:
                  - function
                  - name
                  type: object
                maxItems: 256
                type: array
              timeoutSeconds:
                description: TimeoutSeconds is each request's deadline. The default
                  is 30.
                format: int32
                maximum: 300
                minimum: 1
                type: integer
            required:
            - spec
            type: object
          status:
            description: WorkflowStatus is what the operator reports about a workflow
              and its runtime.
            properties:
              conditions:
                description: Conditions are Valid and Ready.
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
                description: ObservedGeneration is the generation of the workflow
                  that this status is about.
                format: int64
                type: integer
              readyReplicas:
                description: ReadyReplicas counts the pods that take requests.
                format: int32
                type: integer
              replicas:
                description: Replicas counts the pods that the workflow should have.
                format: int32
                type: integer
              updatedReplicas:
                description: UpdatedReplicas counts the pods that run the current
                  flows and code.
                format: int32
                type: integer
              validationError:
                description: ValidationError names each field that has to change.
                  Meanwhile the workflow's pods are left alone.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
