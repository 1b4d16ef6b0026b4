analysis: {enabled: false}
defaults: {replicas: 1, minReadySeconds: 0, drainSeconds: 0}
