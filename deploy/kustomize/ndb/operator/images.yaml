# Generated from charts/bitflow by `make generate`. Do not edit.
images:
- kind: Deployment
  path: spec/template/metadata/annotations/bitflow.com\/pod-image
