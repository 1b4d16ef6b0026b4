---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: cassandradatacenters.cassandra.datastax.com
spec:
  group: cassandra.datastax.com
  names:
    kind: CassandraDatacenter
    listKind: CassandraDatacenterList
    plural: cassandradatacenters
    shortNames:
    - cassdc
    singular: cassandradatacenter
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.serverVersion
      name: Version
      type: string
    - jsonPath: .spec.size
      name: Size
      type: integer
    - jsonPath: .status.nodesUp
      name: Up
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: CassandraDatacenter is one datacenter of a Cassandra cluster.
          Those with the same clusterName in a namespace form the cluster.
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
            description: DatacenterSpec is what a datacenter should be.
            properties:
              additionalAnnotations:
                description: RefusedObject is not supported.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: Bitflow does not carry out this field
                  rule: "false"
              additionalLabels:
                description: RefusedObject is not supported.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: Bitflow does not carry out this field
                  rule: "false"
              additionalSeeds:
                description: AdditionalSeeds are addresses or DNS names of nodes that
                  run elsewhere, whose cluster this datacenter joins.
                items:
                  type: string
                type: array
              additionalServiceConfig:
                description: RefusedObject is not supported.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: Bitflow does not carry out this field
                  rule: "false"
              allowMultipleNodesPerWorker:
                description: AllowMultipleNodesPerWorker lets nodes of the cluster
                  share a Kubernetes node when no other has room.
                type: boolean
              canaryUpgrade:
                description: RefusedFlag is not supported.
                type: boolean
                x-kubernetes-validations:
                - message: Bitflow does not carry out this field
                  rule: '!self'
              cdc:
                description: RefusedObject is not supported.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: Bitflow does not carry out this field
                  rule: "false"
              clusterName:
                description: ClusterName is Cassandra's name for the cluster.
                maxLength: 100
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: 'this name cannot change: every node has it on its disk'
                  rule: self == oldSelf
                - message: a name has no control characters, and no space at either
                    end
                  rule: self == self.trim() && self.matches('^[^[:cntrl:]]*$')
              config:
                description: Config is what goes into Cassandra's files.
                properties:
                  cassandra-yaml:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: CassandraYaml has settings of cassandra.yaml.
                    type: object
                  jvm-server-options:
                    description: JVMServerOptions are the options of Cassandra's Java
                      process.
                    properties:
                      additional-jvm-opts:
                        items:
                          type: string
                        type: array
                      initial_heap_size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: InitialHeapSize is the same as the maximum by
                          default.
                        pattern: ^[0-9]+(\.[0-9]+)?([kKmMgG]i?)?$
                        x-kubernetes-int-or-string: true
                      max_heap_size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: MaxHeapSize is bytes, or a size such as 512M
                          or 8Gi. By default it is half the container's memory, and
                          at most 31 GiB.
                        pattern: ^[0-9]+(\.[0-9]+)?([kKmMgG]i?)?$
                        x-kubernetes-int-or-string: true
                    type: object
                type: object
              configBuilderImage:
                description: RefusedText is not supported.
                type: string
                x-kubernetes-validations:
                - message: Bitflow does not carry out this field
                  rule: "false"
              configBuilderResources:
                description: RefusedObject is not supported.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: Bitflow does not carry out this field
                  rule: "false"
              configSecret:
                description: RefusedText is not supported.
                type: string
                x-kubernetes-validations:
                - message: Bitflow does not carry out this field
                  rule: "false"
              datacenterName:
                description: DatacenterName is Cassandra's name for the datacenter.
                  By default it is the object's.
                maxLength: 100
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: 'this name cannot change: every node has it on its disk'
                  rule: self == oldSelf
                - message: a name has no control characters, and no space at either
                    end
                  rule: self == self.trim() && self.matches('^[^[:cntrl:]]*$')
              decommission:
                description: Decommission repairs the datacenter's data into the others,
                  and takes its nodes out of the cluster.
                type: boolean
              disableSystemLoggerSidecar:
                description: RefusedFlag is not supported.
                type: boolean
                x-kubernetes-validations:
                - message: Bitflow does not carry out this field
                  rule: '!self'
              dseWorkloads:
                description: RefusedObject is not supported.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: Bitflow does not carry out this field
                  rule: "false"
              forceUpgradeRacks:
                items:
                  description: RefusedText is not supported.
                  type: string
                  x-kubernetes-validations:
                  - message: Bitflow does not carry out this field
                    rule: "false"
                type: array
              managedKeyspaces:
                additionalProperties:
                  format: int32
                  type: integer
                description: ManagedKeyspaces have their replicas here kept at that
                  number, or at the number of nodes if that is lower.
                type: object
              managementApiAuth:
                description: RefusedObject is not supported.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: Bitflow does not carry out this field
                  rule: "false"
              networking:
                description: RefusedObject is not supported.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: Bitflow does not carry out this field
                  rule: "false"
              nodeAffinityLabels:
                additionalProperties:
                  type: string
                type: object
              nodeSelector:
                description: RefusedObject is not supported.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: Bitflow does not carry out this field
                  rule: "false"
              podTemplateSpec:
                description: PodTemplateSpec is merged into the pods' template, in
                  which the database's container is named cassandra.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              racks:
                description: Racks are the failure zones of a datacenter. Without
                  any, it has one named default.
                items:
                  description: Rack is one failure zone.
                  properties:
                    name:
                      maxLength: 40
                      pattern: ^[A-Za-z0-9]([-_. A-Za-z0-9]*[A-Za-z0-9])?$
                      type: string
                    nodeAffinityLabels:
                      additionalProperties:
                        type: string
                      description: NodeAffinityLabels are those that a Kubernetes
                        node needs to run the rack's pods.
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              rebuildKeyspaces:
                description: RebuildKeyspaces are those that get replicas here when
                  the datacenter joins a cluster. By default all do.
                items:
                  type: string
                type: array
              replaceNodes:
                items:
                  description: RefusedText is not supported.
                  type: string
                  x-kubernetes-validations:
                  - message: Bitflow does not carry out this field
                    rule: "false"
                type: array
              resources:
                description: ResourceRequirements describes the compute resource requirements.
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
              rollingRestartRequested:
                description: RefusedFlag is not supported.
                type: boolean
                x-kubernetes-validations:
                - message: Bitflow does not carry out this field
                  rule: '!self'
              serverImage:
                description: ServerImage has the layout of the official image. By
                  default it is cassandra:VERSION.
                type: string
              serverType:
                type: string
                x-kubernetes-validations:
                - message: only Apache Cassandra is supported
                  rule: self == 'cassandra'
              serverVersion:
                description: Version is a release of Cassandra.
                maxLength: 12
                type: string
                x-kubernetes-validations:
                - message: the supported versions are 4.0.x, 4.1.x and 5.0.x, written
                    in full, such as 5.0.9
                  rule: self.matches('^(4[.][01]|5[.]0)[.][0-9]+$')
              serviceAccount:
                description: RefusedText is not supported.
                type: string
                x-kubernetes-validations:
                - message: Bitflow does not carry out this field
                  rule: "false"
              serviceAccountName:
                description: RefusedText is not supported.
                type: string
                x-kubernetes-validations:
                - message: Bitflow does not carry out this field
                  rule: "false"
              size:
                description: Size is the number of nodes, which the racks share.
                format: int32
                maximum: 1000
                minimum: 1
                type: integer
              stopped:
                description: Stopped removes the pods, and keeps the volumes.
                type: boolean
              storageConfig:
                description: StorageConfig describes each node's volume.
                properties:
                  cassandraDataVolumeClaimSpec:
                    description: ClaimSpec is the part of a PersistentVolumeClaim's
                      spec that can be chosen.
                    properties:
                      accessModes:
                        items:
                          enum:
                          - ReadWriteOnce
                          - ReadWriteMany
                          type: string
                        maxItems: 1
                        type: array
                      resources:
                        description: ClaimResources is as in a PersistentVolumeClaim.
                        properties:
                          requests:
                            description: ClaimRequests is as in a PersistentVolumeClaim.
                            properties:
                              storage:
                                description: Size is a quantity of bytes, such as
                                  100Gi.
                                maxLength: 20
                                pattern: ^[1-9][0-9]*(\.[0-9]+)?([MGTP]i?)?$
                                type: string
                            required:
                            - storage
                            type: object
                        required:
                        - requests
                        type: object
                      storageClassName:
                        maxLength: 253
                        type: string
                    required:
                    - resources
                    type: object
                    x-kubernetes-validations:
                    - message: only the size of a volume can change; for another class,
                        add a datacenter that has it
                      rule: '(has(self.storageClassName) ? has(oldSelf.storageClassName)
                        && self.storageClassName == oldSelf.storageClassName : !has(oldSelf.storageClassName))
                        && (has(self.accessModes) && ''ReadWriteMany'' in self.accessModes)
                        == (has(oldSelf.accessModes) && ''ReadWriteMany'' in oldSelf.accessModes)'
                  deleteClaims:
                    description: DeleteClaims has the claims, and so the data, deleted
                      with the datacenter.
                    type: boolean
                required:
                - cassandraDataVolumeClaimSpec
                type: object
              superuserSecretName:
                description: SuperuserSecretName names a Secret with the keys username
                  and password. By default one is generated.
                type: string
              systemLoggerImage:
                description: RefusedText is not supported.
                type: string
                x-kubernetes-validations:
                - message: Bitflow does not carry out this field
                  rule: "false"
              systemLoggerResources:
                description: RefusedObject is not supported.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: Bitflow does not carry out this field
                  rule: "false"
              tls:
                description: TLS says which connections are encrypted.
                properties:
                  clients:
                    description: Clients has the CQL port refuse plain connections.
                    type: boolean
                  nodes:
                    description: Nodes has the nodes show each other certificates.
                    type: boolean
                  secretName:
                    description: SecretName names a Secret with tls.crt, tls.key and
                      ca.crt. By default the cluster's own authority signs a certificate.
                    type: string
                type: object
              tolerations:
                items:
                  description: |-
                    The pod this Toleration is attached to tolerates any taint that matches
                    the triple <key,value,effect> using the matching operator <operator>.
                  properties:
                    effect:
                      description: |-
                        Effect indicates the taint effect to match. Empty means match all taint effects.
                        When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                      type: string
                    key:
                      description: |-
                        Key is the taint key that the toleration applies to. Empty means match all taint keys.
                        If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                      type: string
                    operator:
                      description: |-
                        Operator represents a key's relationship to the value.
                        Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                        Exists is equivalent to wildcard for value, so that a pod can
                        tolerate all taints of a particular category.
                        Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                      type: string
                    tolerationSeconds:
                      description: |-
                        TolerationSeconds represents the period of time the toleration (which must be
                        of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                        it is not set, which means tolerate the taint forever (do not evict). Zero and
                        negative values will be treated as 0 (evict immediately) by the system.
                      format: int64
                      type: integer
                    value:
                      description: |-
                        Value is the taint value the toleration matches to.
                        If the operator is Exists, the value should be empty, otherwise just a regular string.
                      type: string
                  type: object
                type: array
              users:
                items:
                  description: User is a role that can log in.
                  properties:
                    secretName:
                      description: SecretName names a Secret with the keys username
                        and password.
                      type: string
                    superuser:
                      type: boolean
                  required:
                  - secretName
                  type: object
                type: array
            required:
            - clusterName
            - serverVersion
            - size
            - storageConfig
            type: object
            x-kubernetes-validations:
            - message: 'datacenterName cannot change: every node has it on its disk'
              rule: has(self.datacenterName) == has(oldSelf.datacenterName)
            - message: 'racks: a rack cannot be renamed or removed, and without any
                the nodes are in the rack named default'
              rule: 'has(oldSelf.racks) ? has(self.racks) && oldSelf.racks.all(old,
                self.racks.exists(r, r.name == old.name)) : !has(self.racks) || self.racks.exists(r,
                r.name == ''default'')'
            - message: 'size: every rack needs a node'
              rule: '!has(self.racks) || self.size >= size(self.racks)'
            - message: 'racks: a new rack needs new nodes, so raise size too'
              rule: '!has(self.racks) || size(self.racks) == (has(oldSelf.racks) ?
                size(oldSelf.racks) : 1) || self.size > oldSelf.size'
            - message: 'tls.nodes cannot change: nodes with and without it could not
                reach each other'
              rule: self.?tls.nodes.orValue(false) == oldSelf.?tls.nodes.orValue(false)
            - message: 'a stopped datacenter cannot be decommissioned: resume it first'
              rule: '!(self.?stopped.orValue(false) && self.?decommission.orValue(false))'
          status:
            description: DatacenterStatus is what a datacenter is.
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
              nodeStatuses:
                additionalProperties:
                  description: NodeStatus is what is remembered of a node while its
                    pod cannot be asked.
                  properties:
                    hostID:
                      type: string
                    ip:
                      description: IP is the address that the other nodes know it
                        by.
                      type: string
                    left:
                      description: Left is set once it is decommissioned, until its
                        claim is deleted.
                      type: boolean
                  required:
                  - hostID
                  type: object
                description: NodeStatuses has the nodes that have joined, by the names
                  of their pods.
                type: object
              nodesUp:
                description: NodesUp is how many nodes are in the ring and running.
                format: int32
                type: integer
              restored:
                description: Restored is the UID of the last CassandraRestore whose
                  data the pods have been started with.
                type: string
              serverVersion:
                description: ServerVersion is the newest release that a node has run.
                maxLength: 12
                type: string
              storage:
                description: Storage is the largest size that a claim has been given.
                maxLength: 30
                type: string
              waiting:
                description: Waiting is what the datacenter is waiting for, unless
                  it is Ready.
                properties:
                  deadline:
                    description: Deadline is when the condition Stalled turns True.
                      The manager keeps trying after that.
                    format: date-time
                    type: string
                  pod:
                    type: string
                  reason:
                    type: string
                  since:
                    format: date-time
                    type: string
                required:
                - deadline
                - reason
                - since
                type: object
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'spec.serverVersion: a newer release has run here, and an older
            one cannot read its files'
          rule: self.spec.serverVersion == oldSelf.spec.serverVersion || !oldSelf.?status.serverVersion.hasValue()
            || self.spec.serverVersion.substring(0, 3) >= oldSelf.status.serverVersion.substring(0,
            3)
        - message: 'spec.storageConfig: a volume cannot shrink'
          rule: '!oldSelf.?status.storage.hasValue() || self.spec.storageConfig ==
            oldSelf.spec.storageConfig || !quantity(self.spec.storageConfig.cassandraDataVolumeClaimSpec.resources.requests.storage).isLessThan(quantity(oldSelf.status.storage))'
    served: true
    storage: true
    subresources:
      status: {}
