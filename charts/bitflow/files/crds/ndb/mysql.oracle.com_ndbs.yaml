---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: ndbs.mysql.oracle.com
spec:
  group: mysql.oracle.com
  names:
    kind: Ndb
    listKind: NdbList
    plural: ndbs
    singular: ndb
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .status.dataNodes
      name: Data
      type: string
    - jsonPath: .status.sqlNodes
      name: SQL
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
        description: 'Ndb is a MySQL NDB Cluster: its management nodes, its data nodes
          and its SQL nodes.'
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
            description: Spec is all of a cluster's configuration.
            properties:
              backup:
                description: Backups says where a cluster's backups go, and when they
                  are made.
                properties:
                  schedule:
                    description: Schedule is a cron expression in UTC, such as "0
                      3 * * *".
                    type: string
                  storage:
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
                required:
                - storage
                type: object
              deleteClaims:
                description: DeleteClaims has the volumes deleted with the cluster.
                type: boolean
              freeAPISlots:
                default: 2
                description: FreeAPISlots is how many programs that use the NDB API
                  can connect.
                format: int32
                maximum: 64
                minimum: 0
                type: integer
              image:
                description: Image has the layout of the official one. By default
                  it is container-registry.oracle.com/mysql/community-cluster:VERSION.
                type: string
              imagePullPolicy:
                description: PullPolicy describes a policy for if/when to pull a container
                  image
                enum:
                - Always
                - IfNotPresent
                - Never
                type: string
              imagePullSecrets:
                description: ImagePullSecrets go to every pod, those of backups and
                  restores too.
                items:
                  description: |-
                    LocalObjectReference contains enough information to let you locate the
                    referenced object inside the same namespace.
                  properties:
                    name:
                      default: ""
                      description: |-
                        Name of the referent.
                        This field is effectively required, but due to backwards compatibility is
                        allowed to be empty. Instances of this type with an empty value here are
                        almost certainly wrong.
                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                      type: string
                  type: object
                  x-kubernetes-map-type: atomic
                type: array
              mgmd:
                default: {}
                description: ManagementNodes run ndb_mgmd.
                properties:
                  config:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                    description: Config is the section [ndb_mgmd default] of config.ini.
                    maxProperties: 200
                    type: object
                    x-kubernetes-validations:
                    - message: Bitflow sets NodeId, HostName, PortNumber, ExecuteOnComputer,
                        DataDir and LogDestination itself
                      rule: '!self.exists(k, k.lowerAscii() in [''nodeid'', ''id'',
                        ''hostname'', ''portnumber'', ''executeoncomputer'', ''datadir'',
                        ''logdestination''])'
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                  nodes:
                    default: 2
                    format: int32
                    maximum: 2
                    minimum: 1
                    type: integer
                    x-kubernetes-validations:
                    - message: the number of management nodes cannot change, as every
                        node knows them from its start
                      rule: self == oldSelf
                  podTemplateSpec:
                    description: PodTemplateSpec is merged into the pods' template,
                      for affinity and all else. The container has the name of the
                      node type.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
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
              mysqld:
                default: {}
                description: SQLNodes run mysqld. The fields of Servers describe those
                  of the Service NAME-mysqld.
                properties:
                  binlog:
                    description: Binlog has every SQL node log the cluster's changes,
                      so that another cluster can replicate from it.
                    type: boolean
                  config:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                    description: Config is the section [mysqld] of my.cnf.
                    maxProperties: 200
                    type: object
                  groups:
                    description: Groups are further SQL nodes, each with the Service
                      NAME-mysqld-GROUP. A group takes the config and the settings
                      of pods that it leaves out from the fields beside this one.
                    items:
                      description: ServerGroup is SQL nodes with a Service of their
                        own.
                      properties:
                        config:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            x-kubernetes-int-or-string: true
                          description: Config is the section [mysqld] of my.cnf.
                          maxProperties: 200
                          type: object
                        maxReplicas:
                          description: MaxReplicas reserves node ids. Scaling beyond
                            those that are reserved restarts every node in turn. By
                            default there are two to spare.
                          format: int32
                          maximum: 100
                          minimum: 0
                          type: integer
                        name:
                          maxLength: 15
                          pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                          type: string
                          x-kubernetes-validations:
                          - message: default is the name of the SQL nodes that are
                              in no group
                            rule: self != 'default'
                        nodeSelector:
                          additionalProperties:
                            type: string
                          type: object
                        podTemplateSpec:
                          description: PodTemplateSpec is merged into the pods' template,
                            for affinity and all else. The container has the name
                            of the node type.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        replicas:
                          default: 1
                          format: int32
                          maximum: 100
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
                        serviceType:
                          enum:
                          - ClusterIP
                          - NodePort
                          - LoadBalancer
                          type: string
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
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  initScripts:
                    description: InitScripts are ConfigMaps. Their keys that end with
                      .sql run once on each new SQL node, in order, before it takes
                      clients.
                    items:
                      description: Reference names an object in the same namespace.
                      properties:
                        name:
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                  maxReplicas:
                    description: MaxReplicas reserves node ids. Scaling beyond those
                      that are reserved restarts every node in turn. By default there
                      are two to spare.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                  podTemplateSpec:
                    description: PodTemplateSpec is merged into the pods' template,
                      for affinity and all else. The container has the name of the
                      node type.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  replicas:
                    default: 1
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  replication:
                    description: Replication is a channel from the SQL nodes of another
                      cluster.
                    properties:
                      secret:
                        description: Secret has the keys username and password. If
                          it has ca.crt, the sources' certificates are checked against
                          that.
                        properties:
                          name:
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      sources:
                        description: Sources are those nodes, each by its own name
                          and not by a Service's. If one fails, the next goes on from
                          the last epoch.
                        items:
                          description: Source is an SQL node of another cluster.
                          properties:
                            host:
                              maxLength: 253
                              pattern: ^[-._:A-Za-z0-9]+$
                              type: string
                            port:
                              default: 3306
                              format: int32
                              maximum: 65535
                              minimum: 1
                              type: integer
                          required:
                          - host
                          type: object
                        maxItems: 8
                        minItems: 1
                        type: array
                    required:
                    - secret
                    - sources
                    type: object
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
                  roles:
                    items:
                      description: Role is a set of grants for several users.
                      properties:
                        grants:
                          items:
                            description: Grant gives privileges on everything, on
                              a database, or on one of its tables.
                            properties:
                              database:
                                description: Database is a name, and no pattern.
                                maxLength: 64
                                type: string
                              privileges:
                                description: Privileges are such as SELECT, ALL or
                                  REPLICATION SLAVE.
                                items:
                                  pattern: ^[A-Za-z][A-Za-z_ ]{0,63}$
                                  type: string
                                maxItems: 64
                                minItems: 1
                                type: array
                              table:
                                maxLength: 64
                                type: string
                            required:
                            - privileges
                            type: object
                            x-kubernetes-validations:
                            - message: a table needs its database
                              rule: '!has(self.table) || has(self.database)'
                          maxItems: 50
                          type: array
                        name:
                          maxLength: 32
                          minLength: 1
                          type: string
                          x-kubernetes-validations:
                          - message: this name is reserved
                            rule: '!(self in [''root'', ''bitflow-agent''] || self.startsWith(''mysql.''))'
                      required:
                      - name
                      type: object
                    maxItems: 100
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  rootHost:
                    description: RootHost is from where root may log in. By default
                      it is %, which is anywhere.
                    maxLength: 255
                    type: string
                  rootPasswordSecret:
                    description: RootPasswordSecret has the key password. By default
                      NAME-root is generated.
                    properties:
                      name:
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  serviceType:
                    enum:
                    - ClusterIP
                    - NodePort
                    - LoadBalancer
                    type: string
                  sslSecret:
                    description: SSLSecret has tls.crt and tls.key, and may have ca.crt.
                      By default NAME-tls is generated. A change of its content restarts
                      nothing.
                    properties:
                      name:
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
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
                      description: User is an account on every SQL node. One that
                        is taken out of the list is dropped.
                      properties:
                        grants:
                          items:
                            description: Grant gives privileges on everything, on
                              a database, or on one of its tables.
                            properties:
                              database:
                                description: Database is a name, and no pattern.
                                maxLength: 64
                                type: string
                              privileges:
                                description: Privileges are such as SELECT, ALL or
                                  REPLICATION SLAVE.
                                items:
                                  pattern: ^[A-Za-z][A-Za-z_ ]{0,63}$
                                  type: string
                                maxItems: 64
                                minItems: 1
                                type: array
                              table:
                                maxLength: 64
                                type: string
                            required:
                            - privileges
                            type: object
                            x-kubernetes-validations:
                            - message: a table needs its database
                              rule: '!has(self.table) || has(self.database)'
                          maxItems: 50
                          type: array
                        host:
                          description: Host is from where it may log in. By default
                            it is %, which is anywhere.
                          maxLength: 255
                          type: string
                        name:
                          maxLength: 32
                          minLength: 1
                          type: string
                          x-kubernetes-validations:
                          - message: this name is reserved; root's password is in
                              rootPasswordSecret
                            rule: '!(self in [''root'', ''bitflow-agent''] || self.startsWith(''mysql.''))'
                        passwordSecret:
                          description: PasswordSecret has the key password.
                          properties:
                            name:
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        roles:
                          description: Roles are among those that the spec declares.
                            They are active from login.
                          items:
                            type: string
                          maxItems: 50
                          type: array
                      required:
                      - name
                      - passwordSecret
                      type: object
                    maxItems: 200
                    type: array
                  volumeClaimTemplate:
                    default:
                      spec:
                        resources:
                          requests:
                            storage: 10Gi
                    description: ClaimTemplate describes each node's claim.
                    properties:
                      metadata:
                        description: ClaimMetadata names a claim.
                        properties:
                          name:
                            description: Name starts that of each claim. By default
                              it is data.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                            x-kubernetes-validations:
                            - message: the pods have another volume of that name
                              rule: '!(self in [''agent'', ''scratch'', ''identity'',
                                ''tls''] || self.startsWith(''init-''))'
                        type: object
                      spec:
                        description: ClaimSpec is the part of a PersistentVolumeClaim's
                          spec that can be given.
                        properties:
                          accessModes:
                            items:
                              enum:
                              - ReadWriteOnce
                              - ReadWriteMany
                              type: string
                            maxItems: 4
                            type: array
                          resources:
                            description: ClaimResources holds a claim's size.
                            properties:
                              requests:
                                description: ClaimRequests holds a claim's size.
                                properties:
                                  storage:
                                    maxLength: 24
                                    type: string
                                    x-kubernetes-validations:
                                    - message: write a size such as 10Gi
                                      rule: isQuantity(self) && quantity(self).isGreaterThan(quantity('0'))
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
                    required:
                    - spec
                    type: object
                    x-kubernetes-validations:
                    - message: of a claim, only the size can change
                      rule: '[self.?metadata.name.orValue(''data'')] == [oldSelf.?metadata.name.orValue(''data'')]
                        && [self.spec.?storageClassName] == [oldSelf.spec.?storageClassName]
                        && [self.spec.?accessModes] == [oldSelf.spec.?accessModes]'
                type: object
                x-kubernetes-validations:
                - message: replication runs on the first of the SQL nodes that mysqld.replicas
                    counts, so that cannot be 0
                  rule: '!has(self.replication) || self.replicas > 0'
              ndbd:
                description: DataNodes run ndbmtd.
                properties:
                  allowFullRestart:
                    description: AllowFullRestart lets a change stop the whole cluster.
                      With a redundancy of 1 there is no other way, and a change waits
                      for it.
                    type: boolean
                  config:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                    description: Config is the section [ndbd default] of config.ini.
                    maxProperties: 200
                    type: object
                    x-kubernetes-validations:
                    - message: Bitflow sets NoOfReplicas, NodeId, HostName, ServerPort,
                        NodeGroup, ExecuteOnComputer, DataDir, FileSystemPath, BackupDataDir,
                        Diskless, StopOnError and EncryptedFileSystem itself
                      rule: '!self.exists(k, k.lowerAscii() in [''noofreplicas'',
                        ''nodeid'', ''id'', ''hostname'', ''serverport'', ''nodegroup'',
                        ''executeoncomputer'', ''datadir'', ''filesystempath'', ''backupdatadir'',
                        ''diskless'', ''stoponerror'', ''encryptedfilesystem''])'
                    - message: use the fields datamemory, transactionmemory and sharedglobalmemory,
                        beside config
                      rule: '!self.exists(k, k.lowerAscii() in [''datamemory'', ''transactionmemory'',
                        ''sharedglobalmemory''])'
                  datamemory:
                    description: DataMemory holds the rows. By default it is what
                      the memory limit leaves, or 98MB if there is no limit.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: write a size with its unit, such as 200MB or 2GB
                      rule: self.matches('^[0-9]{1,7}([.][0-9]{1,3})? ?[KMGT]i?B?$')
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                  nodes:
                    format: int32
                    maximum: 142
                    minimum: 1
                    type: integer
                  podTemplateSpec:
                    description: PodTemplateSpec is merged into the pods' template,
                      for affinity and all else. The container has the name of the
                      node type.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  redundancy:
                    default: 2
                    description: 'Redundancy is NoOfReplicas: how many nodes hold
                      each row.'
                    format: int32
                    maximum: 4
                    minimum: 1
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
                  sharedglobalmemory:
                    description: Memory is a size such as 2GB, 2G or 2Gi. All three
                      mean the same, as NDB counts in powers of two.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: write a size with its unit, such as 200MB or 2GB
                      rule: self.matches('^[0-9]{1,7}([.][0-9]{1,3})? ?[KMGT]i?B?$')
                  startTimeoutSeconds:
                    description: StartTimeoutSeconds is how long a node may stay in
                      one start phase before it is started again. It doubles with
                      each attempt. By default it is 900.
                    format: int32
                    minimum: 1
                    type: integer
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
                  transactionmemory:
                    description: Memory is a size such as 2GB, 2G or 2Gi. All three
                      mean the same, as NDB counts in powers of two.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: write a size with its unit, such as 200MB or 2GB
                      rule: self.matches('^[0-9]{1,7}([.][0-9]{1,3})? ?[KMGT]i?B?$')
                  volumeClaimTemplate:
                    default:
                      spec:
                        resources:
                          requests:
                            storage: 10Gi
                    description: ClaimTemplate describes each node's claim.
                    properties:
                      metadata:
                        description: ClaimMetadata names a claim.
                        properties:
                          name:
                            description: Name starts that of each claim. By default
                              it is data.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                            x-kubernetes-validations:
                            - message: the pods have another volume of that name
                              rule: '!(self in [''agent'', ''scratch'', ''identity'',
                                ''tls''] || self.startsWith(''init-''))'
                        type: object
                      spec:
                        description: ClaimSpec is the part of a PersistentVolumeClaim's
                          spec that can be given.
                        properties:
                          accessModes:
                            items:
                              enum:
                              - ReadWriteOnce
                              - ReadWriteMany
                              type: string
                            maxItems: 4
                            type: array
                          resources:
                            description: ClaimResources holds a claim's size.
                            properties:
                              requests:
                                description: ClaimRequests holds a claim's size.
                                properties:
                                  storage:
                                    maxLength: 24
                                    type: string
                                    x-kubernetes-validations:
                                    - message: write a size such as 10Gi
                                      rule: isQuantity(self) && quantity(self).isGreaterThan(quantity('0'))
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
                    required:
                    - spec
                    type: object
                    x-kubernetes-validations:
                    - message: of a claim, only the size can change
                      rule: '[self.?metadata.name.orValue(''data'')] == [oldSelf.?metadata.name.orValue(''data'')]
                        && [self.spec.?storageClassName] == [oldSelf.spec.?storageClassName]
                        && [self.spec.?accessModes] == [oldSelf.spec.?accessModes]'
                required:
                - nodes
                type: object
                x-kubernetes-validations:
                - message: redundancy has to divide nodes, as each node group has
                    that many nodes
                  rule: self.nodes % self.redundancy == 0
                - message: 'NDB cannot take data off a node: to scale down, restore
                    a backup into a smaller cluster'
                  rule: self.nodes >= oldSelf.nodes
                - message: 'redundancy cannot change without wiping every data node:
                    restore a backup into a new cluster'
                  rule: self.redundancy == oldSelf.redundancy
                - message: 'this setting wipes each data node in turn, and with a
                    redundancy of 1 no other has its data: restore a backup into a
                    new cluster'
                  rule: self.redundancy > 1 || (!has(self.config) || self.config.all(k,
                    !(k.lowerAscii() in ['nooffragmentlogparts', 'nooffragmentlogfiles',
                    'fragmentlogfilesize', 'initfragmentlogfiles', 'compressedlcp'])
                    || has(oldSelf.config) && k in oldSelf.config && [self.config[k]]
                    == [oldSelf.config[k]])) && (!has(oldSelf.config) || oldSelf.config.all(k,
                    !(k.lowerAscii() in ['nooffragmentlogparts', 'nooffragmentlogfiles',
                    'fragmentlogfilesize', 'initfragmentlogfiles', 'compressedlcp'])
                    || has(self.config) && k in self.config))
              version:
                default: 9.6.0
                description: Version is a release of NDB Cluster, from 8.4 on. A cluster
                  keeps the default that it was created with.
                maxLength: 12
                type: string
                x-kubernetes-validations:
                - message: the supported versions are 8.4.0 and later, written in
                    full, such as 9.6.0
                  rule: self.matches('^(8[.]4|(9|[1-9][0-9])[.][0-9]+)[.][0-9]+$')
            required:
            - ndbd
            type: object
          status:
            description: Status is what the manager has seen, and what it has to remember.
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
              config:
                description: ConfigStatus is what config.ini is made from, besides
                  the spec.
                properties:
                  earlier:
                    description: Earlier are the last few before it. When an edit
                      is taken back, the nodes that it had not reached need no restart.
                    items:
                      description: ConfigGeneration is one version of config.ini.
                      properties:
                        generation:
                          description: Generation is the ConfigGenerationNumber. It
                            rises with each change.
                          format: int64
                          type: integer
                        hash:
                          description: Hash is of its settings and its nodes.
                          type: string
                      type: object
                    type: array
                  generation:
                    description: Generation is the ConfigGenerationNumber. It rises
                      with each change.
                    format: int64
                    type: integer
                  groupedNodes:
                    description: GroupedNodes is how many data nodes were in a node
                      group when this generation was made.
                    format: int32
                    type: integer
                  hash:
                    description: Hash is of its settings and its nodes.
                    type: string
                  slots:
                    additionalProperties:
                      items:
                        format: int32
                        type: integer
                      type: array
                    description: Slots has the node ids of each StatefulSet of SQL
                      nodes, in the order of its pods, and under "api" the free ones.
                    type: object
                type: object
              dataNodes:
                type: string
              fingerprint:
                description: Fingerprint is that of the last spec that every node
                  has run.
                type: string
              lastScheduleTime:
                description: LastScheduleTime is when a backup was last due.
                format: date-time
                type: string
              managementNodes:
                description: These say how many nodes are up, of how many, such as
                  3/4.
                type: string
              reorganizedFor:
                description: ReorganizedFor is over how many data nodes the tables
                  have been spread.
                format: int32
                type: integer
              replication:
                description: ReplicationStatus is how the channel is doing.
                properties:
                  error:
                    type: string
                  lagSeconds:
                    description: LagSeconds is missing while it is not known.
                    format: int64
                    type: integer
                  running:
                    type: boolean
                  source:
                    type: string
                required:
                - running
                type: object
              sqlNodes:
                type: string
              version:
                description: Version is the newest release that a data node or an
                  SQL node has run.
                maxLength: 12
                type: string
              waiting:
                description: Waiting is set while the cluster is not as its spec says.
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
        - message: the name becomes part of host names, so it starts with a letter,
            has no dot, and is at most 28 characters long
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,26}[a-z0-9])?$')
        - message: 'spec.version: a newer release has run here, and an older one cannot
            read its files'
          rule: self.spec.version == oldSelf.spec.version || !oldSelf.?status.version.hasValue()
            || int(self.spec.version.split('.')[0]) * 1000 + int(self.spec.version.split('.')[1])
            >= int(oldSelf.status.version.split('.')[0]) * 1000 + int(oldSelf.status.version.split('.')[1])
    served: true
    storage: true
    subresources:
      status: {}
