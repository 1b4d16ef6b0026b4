analysis: {enabled: false}
cassandra: {enabled: true}
defaults: {replicas: 1, minReadySeconds: 0, drainSeconds: 0}
