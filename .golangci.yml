version: "2"

run:
  timeout: 15m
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
    misspell:
      ignore-rules: [comparision] # as Tass spells that field of a workflow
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
