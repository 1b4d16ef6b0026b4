---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: cassandrabackups.k8ssandra.io
spec:
  group: k8ssandra.io
  names:
    kind: CassandraBackup
    listKind: CassandraBackupList
    plural: cassandrabackups
    singular: cassandrabackup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cassandraDatacenter
      name: Datacenter
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: CassandraBackup is one backup of a datacenter. Deleting it leaves
          the data in the bucket.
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
            description: BackupSpec says what to back up.
            properties:
              backupType:
                description: BackupType is by default differential, which uploads
                  only the files that the bucket lacks.
                enum:
                - differential
                - full
                type: string
              cassandraDatacenter:
                description: CassandraDatacenter is the name of one that belongs to
                  a K8ssandraCluster with Medusa.
                maxLength: 253
                type: string
              name:
                description: Name is the backup's in the bucket. By default it is
                  the object's.
                maxLength: 200
                pattern: ^[A-Za-z0-9][-._A-Za-z0-9]*$
                type: string
              purge:
                description: Purge deletes the backup from the bucket, and then this
                  object.
                type: boolean
              timeoutSeconds:
                description: TimeoutSeconds is counted from the object's creation.
                  By default it is a day.
                format: int32
                minimum: 1
                type: integer
            required:
            - cassandraDatacenter
            type: object
            x-kubernetes-validations:
            - message: 'a backup is made once: for another, create another CassandraBackup'
              rule: '(has(self.name) ? has(oldSelf.name) && self.name == oldSelf.name
                : !has(oldSelf.name)) && self.cassandraDatacenter == oldSelf.cassandraDatacenter
                && (self.?backupType.orValue(''differential'') == ''full'') == (oldSelf.?backupType.orValue(''differential'')
                == ''full'')'
          status:
            description: BackupStatus is how far a backup has got, and where it is.
            properties:
              conditions:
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
              finishTime:
                format: date-time
                type: string
              medusa:
                description: Medusa is the settings that it was made with, so that
                  it can be restored when its cluster is gone.
                properties:
                  enabled:
                    type: boolean
                  image:
                    type: string
                  resources:
                    description: ResourceRequirements describes the compute resource
                      requirements.
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims,
                          that are used by this container.

                          This field depends on the
                          DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: |-
                                Name must match the name of one entry in pod.spec.resourceClaims of
                                the Pod where this field is used. It makes that resource available
                                inside a container.
                              type: string
                            request:
                              description: |-
                                Request is the name chosen for a request in the referenced claim.
                                If empty, everything from the claim is made available, otherwise
                                only the result of this request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Limits describes the maximum amount of compute resources allowed.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Requests describes the minimum amount of compute resources required.
                          If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                          otherwise to an implementation-defined value. Requests cannot exceed Limits.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                    type: object
                  schedule:
                    description: Schedule is a cron expression in UTC, such as "0
                      3 * * *".
                    type: string
                  storageProperties:
                    description: Storage is a bucket.
                    properties:
                      bucketName:
                        pattern: ^[-._A-Za-z0-9]+$
                        type: string
                      host:
                        pattern: ^[-._A-Za-z0-9]+$
                        type: string
                      maxBackupAge:
                        description: MaxBackupAge is for how many days a scheduled
                          backup is kept. The newest good one always stays.
                        format: int32
                        maximum: 36500
                        minimum: 0
                        type: integer
                      maxBackupCount:
                        description: MaxBackupCount is how many scheduled backups
                          are kept, of each datacenter if there are several. By default
                          all are.
                        format: int32
                        minimum: 0
                        type: integer
                      port:
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      prefix:
                        description: Prefix is the folder of the cluster's backups.
                          By default it is NAMESPACE.CLUSTER.
                        pattern: ^[A-Za-z0-9][-._A-Za-z0-9]+$
                        type: string
                      region:
                        pattern: ^[-_A-Za-z0-9]+$
                        type: string
                      secure:
                        description: Secure is true by default. False sends the data
                          over plain HTTP.
                        type: boolean
                      storageProvider:
                        enum:
                        - s3
                        - s3_compatible
                        type: string
                      storageSecretRef:
                        description: StorageSecretRef names a Secret whose key credentials
                          is an AWS credentials file. Without one, the pods' own identity
                          is used.
                        properties:
                          name:
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - bucketName
                    - storageProvider
                    type: object
                    x-kubernetes-validations:
                    - message: 'host goes with storageProvider: s3_compatible, which
                        needs it'
                      rule: (self.storageProvider == 's3_compatible') == has(self.host)
                type: object
              nodes:
                items:
                  description: NodeProgress is how far one node has got.
                  properties:
                    claimUID:
                      description: ClaimUID shows whether the node still has the volume
                        that it began with.
                      type: string
                    phase:
                      description: Phase is how far a backup or a restore has got.
                      type: string
                    pod:
                      type: string
                  required:
                  - claimUID
                  - phase
                  - pod
                  type: object
                type: array
              phase:
                description: Phase is how far a backup or a restore has got.
                type: string
              startTime:
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
