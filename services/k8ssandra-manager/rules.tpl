served:
  - {apiGroups: [k8ssandra.io], resources: [k8ssandraclusters, cassandrarestores], verbs: [list, watch]}
  - {apiGroups: [k8ssandra.io], resources: [reapers, stargates, cassandrabackups], verbs: [get, list, watch, create, patch, delete]}
  - apiGroups: [k8ssandra.io]
    resources:
      [k8ssandraclusters/status, reapers/status, stargates/status, cassandrabackups/status, cassandrarestores/status,
       k8ssandraclusters/finalizers, reapers/finalizers, stargates/finalizers, cassandrabackups/finalizers, cassandrarestores/finalizers]
    verbs: [update]
  - {apiGroups: [cassandra.datastax.com], resources: [cassandradatacenters], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [""], resources: [services], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [""], resources: [pods, persistentvolumeclaims], verbs: [list]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [monitoring.coreos.com], resources: [servicemonitors, prometheusrules], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [bitflow-cassandra], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
