# Generated from charts/bitflow by `make generate`. Do not edit.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- cassandra.datastax.com_cassandradatacenters.yaml
- k8ssandra.io_cassandrabackups.yaml
- k8ssandra.io_cassandrarestores.yaml
- k8ssandra.io_k8ssandraclusters.yaml
- k8ssandra.io_reapers.yaml
- k8ssandra.io_stargates.yaml
