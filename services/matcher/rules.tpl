own:
  {{- if not .root.Values.tls.existingSecret }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ include "bitflow.tlsSecret" .root | quote }}], verbs: [update]}
  {{- end }}
served:
  - {apiGroups: [bitflow.com], resources: [bitflow-sources, bitflow-steps], verbs: [get, list, watch]}
  - {apiGroups: [bitflow.com], resources: [bitflow-sources/status], verbs: [update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [bitflow-installation], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
