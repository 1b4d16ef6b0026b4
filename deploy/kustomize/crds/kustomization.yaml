# Generated from charts/bitflow by `make generate`. Do not edit.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bitflow.com_bitflow-regions.yaml
- bitflow.com_bitflow-sources.yaml
- bitflow.com_bitflow-steps.yaml
- serverless.tass.io_functions.yaml
- serverless.tass.io_workflowruntimes.yaml
- serverless.tass.io_workflows.yaml
