# Generated from charts/bitflow by `make generate`. Do not edit.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- mysql.oracle.com_ndbbackups.yaml
- mysql.oracle.com_ndbrestores.yaml
- mysql.oracle.com_ndbs.yaml
