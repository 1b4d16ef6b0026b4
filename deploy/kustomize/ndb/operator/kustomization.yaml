# Generated from charts/bitflow by `make generate`. Do not edit.
apiVersion: kustomize.config.k8s.io/v1beta1
configurations:
- images.yaml
kind: Kustomization
namespace: bitflow-system
resources:
- objects.yaml
