---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: k8ssandraclusters.k8ssandra.io
spec:
  group: k8ssandra.io
  names:
    kind: K8ssandraCluster
    listKind: K8ssandraClusterList
    plural: k8ssandraclusters
    shortNames:
    - k8c
    singular: k8ssandracluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.version
      name: Version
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
        description: K8ssandraCluster is a Cassandra cluster, with its repairs, APIs,
          backups and monitoring.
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
            description: 'ClusterSpec is what a cluster should be. Reaper, Stargate
              and Medusa are on if their block is there, unless it says enabled: false.'
            properties:
              cassandra:
                description: Cassandra is the database itself.
                properties:
                  additionalSeeds:
                    description: AdditionalSeeds are addresses or DNS names of nodes
                      that run elsewhere, whose cluster these datacenters join.
                    items:
                      type: string
                    type: array
                  auth:
                    description: Auth says whether clients have to log in.
                    properties:
                      enabled:
                        description: Enabled is true by default.
                        type: boolean
                    type: object
                  clusterName:
                    description: ClusterName is Cassandra's name for the cluster.
                      By default it is the object's.
                    maxLength: 100
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: 'this name cannot change: every node has it on its
                        disk'
                      rule: self == oldSelf
                    - message: a name has no control characters, and no space at either
                        end
                      rule: self == self.trim() && self.matches('^[^[:cntrl:]]*$')
                  config:
                    description: Config is what goes into Cassandra's files.
                    properties:
                      cassandraYaml:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        description: CassandraYaml has settings of cassandra.yaml.
                        type: object
                      jvmOptions:
                        description: JVMOptions are the options of Cassandra's Java
                          process.
                        properties:
                          additionalOptions:
                            items:
                              type: string
                            type: array
                          heapSize:
                            anyOf:
                            - type: integer
                            - type: string
                            description: HeapSize is bytes, or a size such as 512M
                              or 8Gi. By default it is half the container's memory,
                              and at most 31 GiB.
                            pattern: ^[0-9]+(\.[0-9]+)?([kKmMgG]i?)?$
                            x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  datacenters:
                    items:
                      description: DatacenterTemplate is one datacenter.
                      properties:
                        config:
                          description: Config is what goes into Cassandra's files.
                          properties:
                            cassandraYaml:
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                              description: CassandraYaml has settings of cassandra.yaml.
                              type: object
                            jvmOptions:
                              description: JVMOptions are the options of Cassandra's
                                Java process.
                              properties:
                                additionalOptions:
                                  items:
                                    type: string
                                  type: array
                                heapSize:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: HeapSize is bytes, or a size such as
                                    512M or 8Gi. By default it is half the container's
                                    memory, and at most 31 GiB.
                                  pattern: ^[0-9]+(\.[0-9]+)?([kKmMgG]i?)?$
                                  x-kubernetes-int-or-string: true
                              type: object
                          type: object
                        name:
                          description: Name is a name that Cassandra keeps on disk.
                            The names of objects are derived from it.
                          maxLength: 100
                          minLength: 1
                          type: string
                          x-kubernetes-validations:
                          - message: 'this name cannot change: every node has it on
                              its disk'
                            rule: self == oldSelf
                          - message: a name has no control characters, and no space
                              at either end
                            rule: self == self.trim() && self.matches('^[^[:cntrl:]]*$')
                        podTemplateSpec:
                          description: PodTemplateSpec is merged into the pods' template,
                            in which the database's container is named cassandra.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        racks:
                          description: Racks are the failure zones of a datacenter.
                            Without any, it has one named default.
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
                        reaper:
                          description: ReaperTemplate is a Reaper in a K8ssandraCluster.
                          properties:
                            enabled:
                              type: boolean
                            heapSize:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            image:
                              type: string
                            resources:
                              description: ResourceRequirements describes the compute
                                resource requirements.
                              properties:
                                claims:
                                  description: |-
                                    Claims lists the names of resources, defined in spec.resourceClaims,
                                    that are used by this container.

                                    This field depends on the
                                    DynamicResourceAllocation feature gate.

                                    This field is immutable. It can only be set for containers.
                                  items:
                                    description: ResourceClaim references one entry
                                      in PodSpec.ResourceClaims.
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
                            serverConfig:
                              description: ReaperServerConfig is Reaper's own configuration.
                              properties:
                                autoScheduling:
                                  description: ReaperAutoScheduling has Reaper schedule
                                    repairs of every keyspace by itself.
                                  properties:
                                    enabled:
                                      type: boolean
                                  type: object
                                cassandraBackend:
                                  description: ReaperBackend is where Reaper keeps
                                    its state.
                                  properties:
                                    cassandraDatacenter:
                                      description: CassandraDatacenter is filled in
                                        by a K8ssandraCluster.
                                      properties:
                                        name:
                                          maxLength: 253
                                          minLength: 1
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    keyspace:
                                      description: Keyspace is reaper_db by default.
                                      pattern: ^[a-z][a-z0-9_]{0,47}$
                                      type: string
                                    replication:
                                      description: Replication is that of a keyspace.
                                      properties:
                                        networkTopology:
                                          additionalProperties:
                                            description: Replicas is a replication
                                              factor.
                                            format: int32
                                            minimum: 1
                                            type: integer
                                          description: NetworkTopology has the number
                                            of replicas for each datacenter. It is
                                            3 by default, and never more than there
                                            are nodes.
                                          type: object
                                      type: object
                                  type: object
                                jmxUserSecretName:
                                  description: JMXUserSecretName names a Secret with
                                    the username and password that the nodes are to
                                    accept from Reaper. By default one is generated.
                                  type: string
                                storageType:
                                  enum:
                                  - cassandra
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
                          type: object
                        rebuildKeyspaces:
                          description: RebuildKeyspaces are those that get replicas
                            here when the datacenter is added. By default all do.
                          items:
                            type: string
                          type: array
                        resources:
                          description: ResourceRequirements describes the compute
                            resource requirements.
                          properties:
                            claims:
                              description: |-
                                Claims lists the names of resources, defined in spec.resourceClaims,
                                that are used by this container.

                                This field depends on the
                                DynamicResourceAllocation feature gate.

                                This field is immutable. It can only be set for containers.
                              items:
                                description: ResourceClaim references one entry in
                                  PodSpec.ResourceClaims.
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
                        serverImage:
                          description: ServerImage has the layout of the official
                            image. By default it is cassandra:VERSION.
                          type: string
                        size:
                          format: int32
                          maximum: 1000
                          minimum: 1
                          type: integer
                        softPodAntiAffinity:
                          description: SoftPodAntiAffinity lets nodes share a Kubernetes
                            node when no other has room. It is true by default.
                          type: boolean
                        stargate:
                          description: StargateTemplate is a Stargate in a K8ssandraCluster.
                          properties:
                            enabled:
                              type: boolean
                            heapSize:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            image:
                              type: string
                            replicas:
                              description: Replicas is 1 by default.
                              format: int32
                              minimum: 0
                              type: integer
                            resources:
                              description: ResourceRequirements describes the compute
                                resource requirements.
                              properties:
                                claims:
                                  description: |-
                                    Claims lists the names of resources, defined in spec.resourceClaims,
                                    that are used by this container.

                                    This field depends on the
                                    DynamicResourceAllocation feature gate.

                                    This field is immutable. It can only be set for containers.
                                  items:
                                    description: ResourceClaim references one entry
                                      in PodSpec.ResourceClaims.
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
                          type: object
                        stopped:
                          description: Stopped removes the pods, and keeps the volumes.
                          type: boolean
                        storageConfig:
                          description: StorageConfig is by default 5Gi of the default
                            storage class.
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
                                          description: Size is a quantity of bytes,
                                            such as 100Gi.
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
                              - message: only the size of a volume can change; for
                                  another class, add a datacenter that has it
                                rule: '(has(self.storageClassName) ? has(oldSelf.storageClassName)
                                  && self.storageClassName == oldSelf.storageClassName
                                  : !has(oldSelf.storageClassName)) && (has(self.accessModes)
                                  && ''ReadWriteMany'' in self.accessModes) == (has(oldSelf.accessModes)
                                  && ''ReadWriteMany'' in oldSelf.accessModes)'
                            deleteClaims:
                              description: DeleteClaims has the claims, and so the
                                data, deleted with the datacenter.
                              type: boolean
                          required:
                          - cassandraDataVolumeClaimSpec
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
                      required:
                      - name
                      - size
                      type: object
                      x-kubernetes-validations:
                      - message: 'racks: a rack cannot be renamed or removed'
                        rule: '!has(oldSelf.racks) || has(self.racks) && oldSelf.racks.all(old,
                          self.racks.exists(r, r.name == old.name))'
                    maxItems: 16
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  podTemplateSpec:
                    description: PodTemplateSpec is merged into the pods' template,
                      in which the database's container is named cassandra.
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
                  serverImage:
                    description: ServerImage has the layout of the official image.
                      By default it is cassandra:VERSION.
                    type: string
                  softPodAntiAffinity:
                    description: SoftPodAntiAffinity lets nodes share a Kubernetes
                      node when no other has room. It is true by default.
                    type: boolean
                  storageConfig:
                    description: StorageConfig is by default 5Gi of the default storage
                      class.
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
                                    description: Size is a quantity of bytes, such
                                      as 100Gi.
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
                        - message: only the size of a volume can change; for another
                            class, add a datacenter that has it
                          rule: '(has(self.storageClassName) ? has(oldSelf.storageClassName)
                            && self.storageClassName == oldSelf.storageClassName :
                            !has(oldSelf.storageClassName)) && (has(self.accessModes)
                            && ''ReadWriteMany'' in self.accessModes) == (has(oldSelf.accessModes)
                            && ''ReadWriteMany'' in oldSelf.accessModes)'
                      deleteClaims:
                        description: DeleteClaims has the claims, and so the data,
                          deleted with the datacenter.
                        type: boolean
                    required:
                    - cassandraDataVolumeClaimSpec
                    type: object
                  superuserSecretRef:
                    description: SuperuserSecretRef names a Secret with the keys username
                      and password. By default one is generated.
                    properties:
                      name:
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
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
                        description: SecretName names a Secret with tls.crt, tls.key
                          and ca.crt. By default the cluster's own authority signs
                          a certificate.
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
                  version:
                    description: Version is by default the newest that the cluster's
                      parts support when it is created. It then stays.
                    maxLength: 12
                    type: string
                    x-kubernetes-validations:
                    - message: the supported versions are 4.0.x, 4.1.x and 5.0.x,
                        written in full, such as 5.0.9
                      rule: self.matches('^(4[.][01]|5[.]0)[.][0-9]+$')
                required:
                - datacenters
                type: object
                x-kubernetes-validations:
                - message: 'clusterName cannot change: every node has it on its disk'
                  rule: has(self.clusterName) == has(oldSelf.clusterName)
                - message: 'auth.enabled cannot change: while it rolled, each client
                    would be refused by some of the nodes'
                  rule: self.?auth.enabled.orValue(true) == oldSelf.?auth.enabled.orValue(true)
                - message: 'tls.nodes cannot change: nodes with and without it could
                    not reach each other'
                  rule: self.?tls.nodes.orValue(false) == oldSelf.?tls.nodes.orValue(false)
                - message: 'a datacenter cannot be renamed: add the new one, and remove
                    the old one when that is Ready'
                  rule: oldSelf.datacenters.all(old, self.datacenters.exists(d, d.name
                    == old.name)) || self.datacenters.all(d, oldSelf.datacenters.exists(old,
                    d.name == old.name))
                - message: 'a stopped datacenter cannot be removed: resume it first'
                  rule: oldSelf.datacenters.all(old, !old.?stopped.orValue(false)
                    || self.datacenters.exists(d, d.name == old.name))
                - message: 'size: every rack needs a node'
                  rule: 'self.datacenters.all(d, d.size >= (has(d.racks) ? size(d.racks)
                    : has(self.racks) ? size(self.racks) : 1))'
                - message: 'racks: a new rack needs new nodes, so raise size too'
                  rule: 'self.datacenters.all(d, oldSelf.datacenters.all(old, d.name
                    != old.name || d.size > old.size || (has(d.racks) ? size(d.racks)
                    : has(self.racks) ? size(self.racks) : 1) <= (has(old.racks) ?
                    size(old.racks) : has(oldSelf.racks) ? size(oldSelf.racks) : 1)))'
                - message: 'racks: a datacenter without racks has one named default,
                    which cannot be renamed or removed'
                  rule: 'has(oldSelf.racks) || self.datacenters.all(d, !oldSelf.datacenters.exists(old,
                    d.name == old.name && !has(old.racks)) || (has(d.racks) ? d.racks.exists(r,
                    r.name == ''default'') : !has(self.racks) || self.racks.exists(r,
                    r.name == ''default'')))'
                - message: 'racks: a rack cannot be renamed or removed'
                  rule: '!has(oldSelf.racks) || has(self.racks) && oldSelf.racks.all(old,
                    self.racks.exists(r, r.name == old.name))'
              medusa:
                description: Medusa says where backups go, and when they are made.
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
              monitoring:
                description: Monitoring says which objects are made for Prometheus
                  and Grafana. The nodes always serve their metrics.
                properties:
                  grafana:
                    description: Grafana is a ConfigMap with the dashboard.
                    properties:
                      commonLabels:
                        additionalProperties:
                          type: string
                        description: CommonLabels are those by which the program selects
                          the objects.
                        type: object
                      enabled:
                        type: boolean
                    type: object
                  prometheus:
                    description: Prometheus is a ServiceMonitor and a PrometheusRule,
                      where those kinds exist.
                    properties:
                      commonLabels:
                        additionalProperties:
                          type: string
                        description: CommonLabels are those by which the program selects
                          the objects.
                        type: object
                      enabled:
                        type: boolean
                    type: object
                type: object
              reaper:
                description: ReaperTemplate is a Reaper in a K8ssandraCluster.
                properties:
                  enabled:
                    type: boolean
                  heapSize:
                    anyOf:
                    - type: integer
                    - type: string
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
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
                  serverConfig:
                    description: ReaperServerConfig is Reaper's own configuration.
                    properties:
                      autoScheduling:
                        description: ReaperAutoScheduling has Reaper schedule repairs
                          of every keyspace by itself.
                        properties:
                          enabled:
                            type: boolean
                        type: object
                      cassandraBackend:
                        description: ReaperBackend is where Reaper keeps its state.
                        properties:
                          cassandraDatacenter:
                            description: CassandraDatacenter is filled in by a K8ssandraCluster.
                            properties:
                              name:
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          keyspace:
                            description: Keyspace is reaper_db by default.
                            pattern: ^[a-z][a-z0-9_]{0,47}$
                            type: string
                          replication:
                            description: Replication is that of a keyspace.
                            properties:
                              networkTopology:
                                additionalProperties:
                                  description: Replicas is a replication factor.
                                  format: int32
                                  minimum: 1
                                  type: integer
                                description: NetworkTopology has the number of replicas
                                  for each datacenter. It is 3 by default, and never
                                  more than there are nodes.
                                type: object
                            type: object
                        type: object
                      jmxUserSecretName:
                        description: JMXUserSecretName names a Secret with the username
                          and password that the nodes are to accept from Reaper. By
                          default one is generated.
                        type: string
                      storageType:
                        enum:
                        - cassandra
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
                type: object
              stargate:
                description: StargateTemplate is a Stargate in a K8ssandraCluster.
                properties:
                  enabled:
                    type: boolean
                  heapSize:
                    anyOf:
                    - type: integer
                    - type: string
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                  image:
                    type: string
                  replicas:
                    description: Replicas is 1 by default.
                    format: int32
                    minimum: 0
                    type: integer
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
                type: object
            required:
            - cassandra
            type: object
            x-kubernetes-validations:
            - message: Stargate does not work with Cassandra 5
              rule: '!self.cassandra.?version.orValue(''4'').startsWith(''5'') ||
                self.cassandra.datacenters.all(d, !d.?stargate.enabled.orValue(self.?stargate.enabled.orValue(has(d.stargate)
                || has(self.stargate))))'
            - message: Stargate is not supported together with cassandra.tls
              rule: '!(self.cassandra.?tls.nodes.orValue(false) || self.cassandra.?tls.clients.orValue(false))
                || self.cassandra.datacenters.all(d, !d.?stargate.enabled.orValue(self.?stargate.enabled.orValue(has(d.stargate)
                || has(self.stargate))))'
            - message: Reaper is not supported together with cassandra.tls.clients
              rule: '!self.cassandra.?tls.clients.orValue(false) || self.cassandra.datacenters.all(d,
                !d.?reaper.enabled.orValue(self.?reaper.enabled.orValue(has(d.reaper)
                || has(self.reaper))))'
          status:
            description: ClusterStatus gathers the status of the cluster's parts.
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
              datacenters:
                items:
                  description: DatacenterStatus is the status of a datacenter, and
                    of what runs beside it.
                  properties:
                    cassandra:
                      description: PartStatus is the status of a part that has only
                        conditions.
                      properties:
                        conditions:
                          items:
                            description: Condition contains details for one aspect
                              of the current state of this API Resource.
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
                                description: status of the condition, one of True,
                                  False, Unknown.
                                enum:
                                - "True"
                                - "False"
                                - Unknown
                                type: string
                              type:
                                description: type of condition in CamelCase or in
                                  foo.example.com/CamelCase.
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
                      type: object
                    name:
                      maxLength: 100
                      type: string
                    nodesUp:
                      format: int32
                      type: integer
                    object:
                      description: Object is the name of its CassandraDatacenter.
                      type: string
                    reaper:
                      description: PartStatus is the status of a part that has only
                        conditions.
                      properties:
                        conditions:
                          items:
                            description: Condition contains details for one aspect
                              of the current state of this API Resource.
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
                                description: status of the condition, one of True,
                                  False, Unknown.
                                enum:
                                - "True"
                                - "False"
                                - Unknown
                                type: string
                              type:
                                description: type of condition in CamelCase or in
                                  foo.example.com/CamelCase.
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
                      type: object
                    serverVersion:
                      description: ServerVersion is the newest release that a node
                        has run.
                      maxLength: 12
                      type: string
                    stargate:
                      description: PartStatus is the status of a part that has only
                        conditions.
                      properties:
                        conditions:
                          items:
                            description: Condition contains details for one aspect
                              of the current state of this API Resource.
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
                                description: status of the condition, one of True,
                                  False, Unknown.
                                enum:
                                - "True"
                                - "False"
                                - Unknown
                                type: string
                              type:
                                description: type of condition in CamelCase or in
                                  foo.example.com/CamelCase.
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
                      type: object
                    storage:
                      description: Storage is the largest size that a claim has been
                        given.
                      maxLength: 30
                      type: string
                  required:
                  - name
                  - nodesUp
                  type: object
                maxItems: 32
                type: array
              lastScheduleTime:
                description: LastScheduleTime is when backups were last due.
                format: date-time
                type: string
              version:
                description: Version is the one that the datacenters are given.
                maxLength: 12
                type: string
              warnings:
                description: Warnings are about what is not done as the spec says,
                  while the cluster can still be Ready.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'spec.cassandra.version: a newer release has run here, and an older
            one cannot read its files'
          rule: '!has(self.spec.cassandra.version) || self.spec == oldSelf.spec ||
            !oldSelf.?status.datacenters.hasValue() || oldSelf.status.datacenters.all(d,
            !has(d.serverVersion) || self.spec.cassandra.version.substring(0, 3) >=
            d.serverVersion.substring(0, 3))'
        - message: 'storageConfig: a volume cannot shrink'
          rule: '!oldSelf.?status.datacenters.hasValue() || self.spec == oldSelf.spec
            || oldSelf.status.datacenters.all(old, !has(old.storage) || self.spec.cassandra.datacenters.all(d,
            d.name != old.name || !quantity(has(d.storageConfig) ? d.storageConfig.cassandraDataVolumeClaimSpec.resources.requests.storage
            : has(self.spec.cassandra.storageConfig) ? self.spec.cassandra.storageConfig.cassandraDataVolumeClaimSpec.resources.requests.storage
            : ''5Gi'').isLessThan(quantity(old.storage))))'
        - message: Stargate does not work with Cassandra 5
          rule: self.spec == oldSelf.spec || !self.spec.cassandra.?version.orValue(oldSelf.?status.version.orValue('4')).startsWith('5')
            || self.spec.cassandra.datacenters.all(d, !d.?stargate.enabled.orValue(self.spec.?stargate.enabled.orValue(has(d.stargate)
            || has(self.spec.stargate))))
    served: true
    storage: true
    subresources:
      status: {}
