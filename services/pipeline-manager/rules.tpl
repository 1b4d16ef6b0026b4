own:
  {{- if eq .root.Values.ownership "pod" }}
  - {apiGroups: [""], resources: [pods/finalizers], verbs: [update]}
  {{- end }}
served:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  - {apiGroups: [bitflow.com], resources: [bitflow-sources], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [bitflow.com], resources: [bitflow-steps/finalizers], verbs: [update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
