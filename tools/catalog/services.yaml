# Every service of Bitflow; catalog.go explains the fields. Run `make generate` after a change.
- name: matcher
  analysis: true
  called: true
- name: scheduler
  analysis: true
  called: true
  leaderless: true
- name: pod-manager
  analysis: true
  called: true
- name: pipeline-manager
  analysis: true
  called: true
- name: coordinator
  analysis: true
  called: true
- name: gateway
  analysis: true
  leaderless: true
- name: discovery
  analysis: true
  switch: discovery
  about: make sources of Pods and Services that are annotated with one
- name: workflow-manager
  called: true
  switch: workflows
  about: run functions and workflows
  standard: true
- name: history
  called: true
  leaderless: true
  single: true
  switch: history
  about: keep incidents and samples
  local: true
- name: k8ssandra-manager
  switch: cassandra
  about: run Cassandra
  database: true
- name: datacenter-manager
  switch: cassandra
  about: run Cassandra
  database: true
- name: ndb-manager
  switch: ndb
  about: run MySQL NDB Cluster
  database: true
