served:
  - {apiGroups: [bitflow.com], resources: [bitflow-regions], verbs: [get, list, watch]}
  - {apiGroups: [bitflow.com], resources: [bitflow-regions/status], verbs: [update]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [bitflow-installation], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
