served:
  - {apiGroups: [serverless.tass.io], resources: [functions, workflows], verbs: [list, watch]}
  # It deletes none, but some clusters ask that right of whoever gives an owner to one that a user has declared.
  - {apiGroups: [serverless.tass.io], resources: [workflowruntimes], verbs: [get, list, watch, create, patch, delete]}
  - apiGroups: [serverless.tass.io]
    resources: [functions/status, workflows/status, workflowruntimes/status, workflows/finalizers, workflowruntimes/finalizers]
    verbs: [update]
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [""], resources: [services], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [bitflow-installation], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
