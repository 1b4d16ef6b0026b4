own:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ include "bitflow.fullname" .root }}-config], verbs: [list, watch]}
served:
  - {apiGroups: [""], resources: [pods, services], verbs: [get, list, watch]}
  - {apiGroups: [bitflow.com], resources: [bitflow-sources], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [bitflow-installation], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
