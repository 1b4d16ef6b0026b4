own:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ include "bitflow.fullname" .root }}-config], verbs: [get, list, watch]}
  {{- if eq .root.Values.ownership "pod" }}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [""], resources: [pods/finalizers], verbs: [update]}
  {{- end }}
served:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  # The gateway passes an analysis pod's log on to callers who have this right themselves.
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  # Checkpoints have a claim of their own, or a folder in a shared one, of which a ConfigMap keeps the record.
  - {apiGroups: [""], resources: [persistentvolumeclaims, configmaps], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [bitflow.com], resources: [bitflow-steps], verbs: [get]}
  - {apiGroups: [bitflow.com], resources: [bitflow-steps/status], verbs: [patch]}
  # Some clusters ask this of whoever sets blockOwnerDeletion.
  - {apiGroups: [bitflow.com], resources: [bitflow-steps/finalizers], verbs: [update]}
cluster:
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
