cluster:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
served:
  {{- if (.root.Values.sources).secrets }}
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
  {{- else if (.root.Values.workflows).tokenSecret }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ quote .root.Values.workflows.tokenSecret }}], verbs: [get]}
  {{- end }}
