name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  make:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-latest
    timeout-minutes: 120 # the tests of Cassandra take half of that on two cores
    strategy:
      fail-fast: false
      matrix:
        include:
          - target: check-generated
          - target: lint bundle-lint
          - target: breaking
          - target: test RACE=1
          - target: web-lint web-test
          - target: node-exporter-test # in a job of its own, as it needs an idle machine
          - target: soak
          - target: bench ONLY=large # it fails if a cold start changes a pod, and never for a time
          - target: fuzz FUZZTIME=1m
          - target: e2e
            wrapper: sudo --preserve-env env "PATH=$PATH"
          - target: e2e-cassandra
            wrapper: sudo --preserve-env env "PATH=$PATH"
          - target: e2e-cassandra CASSANDRA_IMAGES=official
            wrapper: sudo --preserve-env env "PATH=$PATH"
          - target: e2e-ndb
            wrapper: sudo --preserve-env env "PATH=$PATH"
          - target: >-
              e2e-ndb
              NDB_IMAGE=container-registry.oracle.com/mysql/community-cluster:9.6.0
              NDB_UPGRADE_IMAGE=container-registry.oracle.com/mysql/community-cluster:9.7.0
            wrapper: sudo --preserve-env env "PATH=$PATH"
          - target: upgrade-test
            wrapper: sudo --preserve-env env "PATH=$PATH"
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # `make breaking` and `make test` compare with the last release
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      - run: ${{ matrix.wrapper }} make ${{ matrix.target }}
