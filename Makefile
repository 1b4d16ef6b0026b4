# `make help` lists the targets.

SERVICES := $(shell sed -n 's/^- name: //p' tools/catalog/services.yaml)
AGENTS   := $(notdir $(wildcard services/*-agent))
PROGRAMS := $(SERVICES:%=bitflow-%) $(AGENTS:%=bitflow-%) bitflowctl bitflow-step bitflow-workflow-runtime bitflow-etcd

# RACE=1 turns on the race detector, in the tests and in the programs that they start.
BIN       := $(if $(RACE),bin/race,bin)
RACE_FLAG := $(if $(RACE),-race)
PACKAGES  := ./... ./examples/...
TOOLS     := $(CURDIR)/.tools/bin

# Static, as the images need them. Only the race detector needs a C compiler.
export CGO_ENABLED := $(if $(RACE),1,0)

.DEFAULT_GOAL := build

include release.mk web/web.mk

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: build
build: $(PROGRAMS:%=$(BIN)/%) ## Build every program into bin/

# Go knows best what is out of date, so these always ask it.
$(BIN)/%: FORCE
	@echo "building $*"
	@go build $(RACE_FLAG) $(TAGS) -ldflags "-w $(LDFLAGS)" -o $@ ./$(or $(wildcard tools/$*),services/$(*:bitflow-%=%))

# gRPC's page of traces brings in html/template, with which the linker keeps every method. That is 4 MiB in each pod.
$(BIN)/bitflow-step: TAGS := -tags grpcnotrace

# etcd is not ours to check for races.
$(BIN)/bitflow-etcd: RACE_FLAG :=
$(BIN)/bitflow-etcd: CGO_ENABLED := 0

.PHONY: FORCE
FORCE:

# A URL or a path may hold a $ or a quote. So neither make nor the shell gets to expand these.
unexport DATA SCRAPE ALERTMANAGER INTERVAL
demo: export DEMO_DATA := $(value DATA)
demo: export DEMO_SCRAPE := $(value SCRAPE)
demo: export DEMO_ALERTMANAGER := $(value ALERTMANAGER)
demo: export DEMO_INTERVAL := $(value INTERVAL)

.PHONY: demo
demo: build ## Run a pipeline on a local cluster; SCRAPE=URL [ALERTMANAGER=URL] [INTERVAL=1s] watches a node_exporter, and DATA=DIR replays CSV files
	@exec $(BIN)/bitflowctl local up --dir .demo --demo $${DEMO_DATA:+--data "$$DEMO_DATA"} $${DEMO_SCRAPE:+--scrape "$$DEMO_SCRAPE"} \
		$${DEMO_ALERTMANAGER:+--alertmanager "$$DEMO_ALERTMANAGER"} $${DEMO_INTERVAL:+--interval "$$DEMO_INTERVAL"}

.PHONY: demo-cassandra
demo-cassandra: ## Run a Cassandra cluster on a real kubelet, write and read a row, and say how to connect (needs root)
	go build -o bin/cassandra-demo ./tools/cassandra-demo
	@exec bin/cassandra-demo

# Two packages at a time, however many cores there are: several start a control plane. Vetting is lint's job.
.PHONY: test
test: build $(BIN)/bitflow-hook ## Run the unit and integration tests; RACE=1 adds the race detector, and SKIP=REGEX leaves some out
	BITFLOW_TEST_BIN="$(CURDIR)/$(BIN)" go test $(RACE_FLAG) -p 2 -vet off -count 1 -timeout 20m -skip '$(SKIP)' $(PACKAGES)

# Every package under tests/ needs a cluster or is slow, so they are not even linked. Go repeats only the tests that a change concerns.
.PHONY: test-quick
test-quick: $(BIN)/bitflow-step ## Run the tests that need no cluster, in under a minute
	BITFLOW_TEST_BIN="$(CURDIR)/$(BIN)" go test $(RACE_FLAG) -short -vet off $$(go list $(PACKAGES) | grep -v '^bitflow.com/bitflow/tests/')

# These hold what is most concurrent, and need no cluster.
.PHONY: test-races
test-races: ## Run the tests of the SDK, the endpoints and the functions' scheduler under the race detector
	CGO_ENABLED=1 go test -race -vet off -count 1 -skip 'TestMemoryStaysFlat$(SKIP:%=|%)' ./libs/sdk/... ./libs/endpoint ./libs/workflow/function

.PHONY: e2e
e2e: ## Run the end-to-end tests on a real kubelet (needs root)
	@exec tests/e2e/run

.PHONY: e2e-cassandra
e2e-cassandra: ## Take real Cassandra clusters through every change on that kubelet, in about an hour (needs root)
	@SUITE=cassandra exec tests/e2e/run -test.timeout=2h

.PHONY: bench-cassandra
bench-cassandra: ## Measure a cluster's start, the sink and the agent there (needs root)
	@SUITE=cassandra exec tests/e2e/run -test.timeout=1h -test.run='^$$' -test.bench=. -test.benchtime=1x

.PHONY: e2e-ndb
e2e-ndb: ## Take NDB clusters through every change there, on stand-ins unless NDB_IMAGE names the official image (needs root)
	@SUITE=ndb exec tests/e2e/run -test.timeout=100m

.PHONY: bench-ndb
bench-ndb: ## Measure what a roll adds to the nodes' restarts, and the agents' memory, there (needs root)
	@SUITE=ndb exec tests/e2e/run -test.timeout=1h -test.run='^$$' -test.bench=. -test.benchtime=1x

RELEASED_DIR := $(CURDIR)/.tools/released

.PHONY: upgrade-test
upgrade-test: ## Build the last release, and upgrade from it with Helm on a real kubelet (needs root)
	rm -rf '$(RELEASED_DIR)' && mkdir -p '$(RELEASED_DIR)'
	git archive "$$(cat tools/release/baseline)" | tar -x -C '$(RELEASED_DIR)'
	$(MAKE) -C '$(RELEASED_DIR)' RACE= build bin/bitflow-hook bin/images
	@exec tests/e2e/run -test.run=FromTheLastRelease -released='$(RELEASED_DIR)'

FAULTS ?= 1000
FOR    ?= 0
SEED   ?= 0

.PHONY: soak
soak: build ## Run the chaos test for at least FAULTS=1000 faults and FOR=0s; SEED=N repeats a run
	BITFLOW_TEST_BIN="$(CURDIR)/$(BIN)" go test $(RACE_FLAG) -v -count 1 -timeout 0 ./tests/chaos -faults $(FAULTS) -for $(FOR) -seed $(SEED) -quiet 1m

FUZZTIME ?= 10m

.PHONY: fuzz
fuzz: ## Run each fuzz target for FUZZTIME=10m; ONLY=REGEX picks some
	@git grep -E '^func Fuzz' -- '*_test.go' | sed -E 's|/[^/]*:func (\w+).*| \1|' | grep -E '$(ONLY)' | while read -r package target; do \
		echo "$$package $$target"; go test -vet off -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) ./$$package </dev/null || exit; \
	done

IDLE ?= 30m
PART ?=

.PHONY: node-exporter-test
node-exporter-test: $(BIN)/bitflow-step ## Leave this machine idle for IDLE=30m, then load it, and expect the right alerts; PART=idle or PART=loads; SAMPLES=FILE keeps the scrapes
	BITFLOW_TEST_BIN="$(CURDIR)/$(BIN)" go test -v -count 1 -timeout 0 ./tests/nodeexporter -run 'TestAMachine/$(PART)' -load -idle $(IDLE) -samples '$(abspath $(SAMPLES))'

.PHONY: safeguards
safeguards: build ## Take out each safeguard in turn, and expect its test to fail
	BITFLOW_TEST_BIN="$(CURDIR)/$(BIN)" go test -v -count 1 -timeout 0 ./tests/safeguards -remove

.PHONY: bench
bench: build ## Measure against the peers, into bin/bench.json; ONLY=REGEX picks suites
	go run ./tools/bench -bin $(BIN) -only "$$ONLY"

# golangci-lint caches findings by a package's content, but with the paths of the checkout that it saw first. Another checkout
# that shared the cache would get findings in files that it cannot open, and so cannot tell to be generated or excused.
.PHONY: lint
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache
lint: $(TOOLS)/golangci-lint $(TOOLS)/buf $(TOOLS)/actionlint ## Run every linter
	go vet -tags e2e $(PACKAGES)
	$(TOOLS)/golangci-lint run $(PACKAGES)
	$(TOOLS)/buf lint
	$(TOOLS)/buf format --diff --exit-code
	$(TOOLS)/actionlint

.PHONY: script-lint
script-lint: ## Lint and type-check the Python SDK, and the Python and JavaScript of the shims and the examples
	tools/scripts/lint

.PHONY: bundle-lint
bundle-lint: ## Run the Operator Framework's validators on each OLM bundle
	cd tools/pinned/bundlecheck && GOWORK=off go run . $(addprefix ../../../,$(wildcard deploy/olm*))

GENERATORS := buf controller-gen protoc-gen-go protoc-gen-go-grpc protoc-gen-grpc-gateway protoc-gen-openapiv2

.PHONY: generators
generators: $(GENERATORS:%=$(TOOLS)/%)

# Each database's CRDs have a folder of their own, as they are installed without the others.
APIS           := $(patsubst %,paths=./%...,$(wildcard libs/api/*/))
CASSANDRA_APIS := paths=./libs/api/cassandra/... paths=./libs/api/k8ssandra/...
NDB_APIS       := paths=./libs/api/ndb/...

.PHONY: generate
generate: generators ## Regenerate code and manifests from the protos, the API types and the chart
	PATH="$(TOOLS):$$PATH" buf generate
	$(TOOLS)/controller-gen object crd:generateEmbeddedObjectMeta=true $(filter-out $(CASSANDRA_APIS) $(NDB_APIS),$(APIS)) output:crd:dir=deploy/crds
	$(TOOLS)/controller-gen object crd $(CASSANDRA_APIS) output:crd:dir=deploy/crds/cassandra
	$(TOOLS)/controller-gen object crd $(NDB_APIS) output:crd:dir=deploy/crds/ndb
	go run ./tools/trimcrd deploy/crds/bitflow.com_bitflow-steps.yaml
	go run ./tools/chartgen
	cp examples/node-exporter.yaml examples/history.yaml tools/bitflowctl/internal/demo/

checksums = find charts deploy libs/api proto tools/bitflowctl/internal/demo/*.yaml go.mod go.sum -type f -exec cksum {} + | sort -k 3

.PHONY: check-generated
check-generated: ## Fail if generated code or go.mod is stale
	@mkdir -p .tools && $(checksums) >.tools/checksums
	$(MAKE) generate
	go mod tidy
	@$(checksums) | diff .tools/checksums - || { echo "These files were stale; commit them as they are now."; exit 1; }

build-tool = cd $(<D) && GOWORK=off go build -o $@ $$(GOWORK=off go list tool | grep '/$(@F)$$') && touch $@

$(TOOLS)/actionlint: tools/pinned/actionlint/go.mod
	$(build-tool)

# These two take minutes to compile, so conda-forge's build of the pinned version comes first.
$(TOOLS)/buf $(TOOLS)/golangci-lint: tools/pinned/go.mod
	@mkdir -p $(TOOLS) && rm -rf $@ $@.conda
	micromamba create -qy -p $@.conda -c conda-forge --override-channels $(@F)=$(shell sed -nE 's|^\s.*/$(@F)(/v2)? v([0-9.]+).*|\2|p' $<) 2>/dev/null \
		&& cp $@.conda/bin/$(@F) $@ && rm -rf $@.conda || { $(build-tool); }

$(TOOLS)/%: tools/pinned/go.mod
	$(build-tool)
