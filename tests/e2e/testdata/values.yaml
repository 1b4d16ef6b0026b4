# The test bed's DNS caches nothing, so rollouts need not take their time.
defaults: {minReadySeconds: 1, drainSeconds: 3}
# The kustomize install has the default port.
collector: {enabled: true, port: 5011, interval: 100ms}
discovery: {enabled: true}
workflows: {enabled: true}
settings:
  resource.limit: 0.5
  pod.spawn.period: 1s
