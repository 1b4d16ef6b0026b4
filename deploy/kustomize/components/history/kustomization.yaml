# Generated from charts/bitflow by `make generate`. Do not edit.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
namespace: bitflow-system
patches:
- path: patches.yaml
resources:
- objects.yaml
