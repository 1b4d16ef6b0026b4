served:
  - {apiGroups: [mysql.oracle.com], resources: [ndbs], verbs: [list, watch, patch]}
  - {apiGroups: [mysql.oracle.com], resources: [ndbbackups], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [mysql.oracle.com], resources: [ndbrestores], verbs: [list, watch]}
  - apiGroups: [mysql.oracle.com]
    resources: [ndbs/status, ndbbackups/status, ndbrestores/status, ndbs/finalizers, ndbbackups/finalizers, ndbrestores/finalizers]
    verbs: [update]
  - {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [""], resources: [services, configmaps], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create]}
  - {apiGroups: [monitoring.coreos.com], resources: [servicemonitors, prometheusrules], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [bitflow-ndb], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
