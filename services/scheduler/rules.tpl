own:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ include "bitflow.fullname" .root }}-config], verbs: [list, watch]}
served:
  - {apiGroups: [""], resources: [limitranges], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
cluster:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  # A Node's Events are kept in the namespace default.
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
