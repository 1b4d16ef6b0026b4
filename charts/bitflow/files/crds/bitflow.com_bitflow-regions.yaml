---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: bitflow-regions.bitflow.com
spec:
  group: bitflow.com
  names:
    categories:
    - bitflow
    kind: BitflowRegion
    listKind: BitflowRegionList
    plural: bitflow-regions
    shortNames:
    - bre
    - bfre
    singular: bitflow-region
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.startStep
      name: Start
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.completeCheckpoints[0]
      name: Checkpoint
      type: integer
    - jsonPath: .status.lastReset.time
      name: Last reset
      priority: 1
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: BitflowRegion is a part of a pipeline whose pods checkpoint together,
          and roll back together.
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
            description: RegionSpec is what the user declares about a region. Times
              are seconds, or durations such as 2m.
            properties:
              drainTimeout:
                anyOf:
                - type: integer
                - type: string
                description: DrainTimeout is how long a checkpoint may take before
                  the region is reset. The default is 180s.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be from 1s to 24h
                  rule: 'type(self) == int ? self >= 1 && self <= 86400 : duration(self)
                    >= duration(''1s'') && duration(self) <= duration(''24h'')'
              maxResetAttempts:
                description: MaxResetAttempts is how many resets in a row may fail
                  before the region is Failed. The default is 5.
                format: int32
                maximum: 1000000
                minimum: 1
                type: integer
              period:
                anyOf:
                - type: integer
                - type: string
                description: Period is the time from the end of one checkpoint to
                  the start of the next. The default is 30s.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be from 1s to 24h
                  rule: 'type(self) == int ? self >= 1 && self <= 86400 : duration(self)
                    >= duration(''1s'') && duration(self) <= duration(''24h'')'
              resetTimeout:
                anyOf:
                - type: integer
                - type: string
                description: ResetTimeout is how long one attempt at a reset may take.
                  The default is 180s.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be from 1s to 24h
                  rule: 'type(self) == int ? self >= 1 && self <= 86400 : duration(self)
                    >= duration(''1s'') && duration(self) <= duration(''24h'')'
              startStep:
                description: StartStep names the first step. The members are its pods,
                  and all pods with an agent downstream of them.
                maxLength: 253
                minLength: 1
                type: string
              trigger:
                default: periodic
                description: Trigger is periodic, or step if only the members' own
                  requests start a checkpoint.
                enum:
                - periodic
                - step
                type: string
            required:
            - startStep
            type: object
          status:
            description: RegionStatus is all that the coordinator remembers about
              a region.
            properties:
              completeCheckpoints:
                description: |-
                  CompleteCheckpoints are the checkpoint that a reset returns to, and the one before it.
                  Checkpoint 0 is what the members held when they joined.
                items:
                  format: int64
                  type: integer
                type: array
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
              epoch:
                description: Epoch counts the times that the members were told to
                  load a checkpoint and connect.
                format: int64
                type: integer
              handledReset:
                description: HandledReset is the last value of the annotation bitflow.com/reset
                  that was acted on.
                type: string
              lastCheckpoint:
                description: LastCheckpoint is the id of the last checkpoint that
                  was begun. No id is used twice.
                format: int64
                type: integer
              lastReset:
                description: LastReset stays after the region has recovered, which
                  often takes less than a second.
                properties:
                  cause:
                    description: Cause is what led to the first attempt.
                    type: string
                  checkpoint:
                    format: int64
                    type: integer
                  number:
                    description: Number is 1 for the region's first reset.
                    format: int64
                    type: integer
                  time:
                    description: Time and Checkpoint are those of the last attempt.
                    format: date-time
                    type: string
                required:
                - cause
                - checkpoint
                - number
                - time
                type: object
              members:
                description: Members are the pods of this epoch.
                items:
                  description: RegionMember is a pod of a region.
                  properties:
                    address:
                      description: Address is the pod's.
                      type: string
                    inputs:
                      description: Inputs are its sources that other members serve.
                      items:
                        description: RegionInput is a stream from one member to another.
                        properties:
                          pod:
                            description: Pod names the member that serves it.
                            type: string
                          source:
                            description: Source names the output.
                            type: string
                        required:
                        - pod
                        - source
                        type: object
                      type: array
                    instance:
                      description: Instance tells the pod's process from those before
                        and after it.
                      format: int64
                      type: integer
                    joined:
                      description: Joined is the last checkpoint that was begun without
                        it. Under that id it keeps the state that it came with.
                      format: int64
                      type: integer
                    pod:
                      type: string
                    step:
                      type: string
                  required:
                  - address
                  - instance
                  - pod
                  - step
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - pod
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is the generation of the region that
                  this status is about.
                format: int64
                type: integer
              resetAttempts:
                description: ResetAttempts counts the resets since the region was
                  last Processing.
                format: int32
                type: integer
              resetCause:
                description: ResetCause is why the region last left its work.
                type: string
              sequence:
                description: Sequence counts the changes that members have to hear
                  of.
                format: int64
                type: integer
              since:
                description: Since is when the region entered that state.
                format: date-time
                type: string
              state:
                description: State is Started, Processing, Draining, Unhealthy, Resetting
                  or Failed.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
