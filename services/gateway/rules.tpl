cluster:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
served:
  # It shows a database only to callers who may list that kind themselves. The kinds need not exist.
  - {apiGroups: [k8ssandra.io], resources: [k8ssandraclusters, cassandrabackups, cassandrarestores], verbs: [list, watch]}
  - {apiGroups: [cassandra.datastax.com], resources: [cassandradatacenters], verbs: [list, watch]}
  - {apiGroups: [mysql.oracle.com], resources: [ndbs, ndbbackups, ndbrestores], verbs: [list, watch]}
  {{- if (.root.Values.sources).secrets }}
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
  {{- else if (.root.Values.workflows).tokenSecret }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ quote .root.Values.workflows.tokenSecret }}], verbs: [get]}
  {{- end }}
