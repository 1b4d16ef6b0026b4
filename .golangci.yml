version: "2"

run:
  build-tags: [e2e]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usetesting
  settings:
    depguard:
      rules:
        protos:
          files: ["**/proto/**"]
          deny:
            - pkg: k8s.io
              desc: gRPC clients should not need Kubernetes
        libs:
          files: ["**/libs/**", "!$test"]
          deny:
            - pkg: bitflow.com/bitflow/services
              desc: libraries serve the services, not the reverse
            - pkg: bitflow.com/bitflow/tools
              desc: libraries serve the tools, not the reverse
        # These list what is allowed, so that they hold for a product that is added later too.
        operator:
          files: ["**/libs/operator/**"]
          list-mode: lax
          allow:
            - bitflow.com/bitflow/libs/operator
            - bitflow.com/bitflow/libs/version
          deny:
            - pkg: bitflow.com/bitflow/libs
              desc: libs/operator knows no product, nor its resources
        analysis:
          files:
            - "**/libs/analysis/**"
            - "**/services/{matcher,pod-manager,pipeline-manager,scheduler,coordinator,discovery}/**"
          list-mode: lax
          allow:
            - bitflow.com/bitflow/libs/analysis
            - bitflow.com/bitflow/libs/api/v1
            - bitflow.com/bitflow/libs/loopback
            - bitflow.com/bitflow/libs/operator
            - bitflow.com/bitflow/libs/version
          deny: &other-products
            - pkg: bitflow.com/bitflow/libs
              desc: no product imports another; what two need belongs in libs/operator
        workflow:
          files: ["**/libs/workflow/**", "**/services/workflow-*/**"]
          list-mode: lax
          allow:
            - bitflow.com/bitflow/libs/api/serverless
            - bitflow.com/bitflow/libs/operator
            - bitflow.com/bitflow/libs/version
            - bitflow.com/bitflow/libs/workflow
          deny: *other-products
        cassandra:
          files: ["**/libs/cassandra/**", "**/services/{cassandra-agent,datacenter-manager,k8ssandra-manager}/**"]
          list-mode: lax
          allow:
            - bitflow.com/bitflow/libs/api/cassandra
            - bitflow.com/bitflow/libs/api/database
            - bitflow.com/bitflow/libs/api/k8ssandra
            - bitflow.com/bitflow/libs/cassandra
            - bitflow.com/bitflow/libs/database
            - bitflow.com/bitflow/libs/operator
          deny: *other-products
        ndb:
          files: ["**/libs/ndb/**", "**/services/ndb-*/**"]
          list-mode: lax
          allow:
            - bitflow.com/bitflow/libs/api/database
            - bitflow.com/bitflow/libs/api/ndb
            - bitflow.com/bitflow/libs/database
            - bitflow.com/bitflow/libs/ndb
            - bitflow.com/bitflow/libs/operator
          deny: *other-products
        database:
          files: ["**/libs/database/**"]
          list-mode: lax
          allow:
            - bitflow.com/bitflow/libs/api/database
            - bitflow.com/bitflow/libs/database
            - bitflow.com/bitflow/libs/operator
          deny:
            - pkg: bitflow.com/bitflow/libs
              desc: libs/database serves each database, and knows none of them
        # This one holds for a new product or service too.
        others:
          files:
            - "**/libs/**"
            - "**/services/**"
            - "!**/libs/{analysis,workflow}/**"
            - "!**/services/{matcher,pod-manager,pipeline-manager,scheduler,coordinator,discovery,gateway,workflow-manager,workflow-runtime}/**"
          deny:
            - pkg: bitflow.com/bitflow/libs/analysis
              desc: only the analysis, the gateway and the tools import the analysis
            - pkg: bitflow.com/bitflow/libs/workflow
              desc: only workflows, the gateway and the tools import workflows
    misspell:
      ignore-rules:
        - comparision # as Tass spells that field of a workflow
        - mosquitto
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [bitflow.com/bitflow]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
