# Versions, images, archives and installation. docs/releasing.md explains them.

# The chart holds the one version number. Any build but that of its clean tag also names its commit.
APP_VERSION := $(shell sed -n 's/^appVersion: *"\{0,1\}\([^" ]*\).*/\1/p' charts/bitflow/Chart.yaml 2>/dev/null)
RELEASED    := $(filter v$(APP_VERSION),$(shell test -e .git && git describe --tags --dirty --match 'v$(APP_VERSION)' 2>/dev/null))
COMMIT      := $(if $(RELEASED),,$(shell test -e .git && git describe --always --dirty=.dirty --exclude '*' 2>/dev/null))
VERSION     := $(APP_VERSION)$(COMMIT:%=+%)
LDFLAGS     := -X bitflow.com/bitflow/libs/version.stamp=$(VERSION)

DIST      := dist
REGISTRY  := bitflow.local
TAG       := $(APP_VERSION)
ARCH       = $(shell go env GOARCH)
PLATFORMS  = $(shell go env GOOS)/$(ARCH)
PREFIX    ?= /usr/local

.PHONY: version
version: ## Print the version that builds get
	@echo $(VERSION)

.PHONY: images
images: ## Write the images to dist/ for ARCH=amd64,arm64, or push them with PUSH=1 REGISTRY=HOST/PATH; RUNTIME_BASE=IMAGE adds the one for workflows
	go run ./tools/images -registry '$(REGISTRY)' -tag '$(TAG)' -version '$(VERSION)' -arch '$(ARCH)' -out '$(DIST)' -runtime-base '$(RUNTIME_BASE)' \
		$(if $(PUSH),-push) $(if $(QUICK),-quick)

.PHONY: dist
dist: ## Write an archive to dist/ for each of PLATFORMS="linux/amd64 linux/arm64"
	@for platform in $(PLATFORMS); do \
		VERSION='$(VERSION)' LDFLAGS='$(LDFLAGS)' QUICK='$(QUICK)' tools/release/archive "$$platform" '$(DIST)' $(PROGRAMS) || exit; \
	done
	@cd '$(DIST)' && sha256sum bitflow-* >SHA256SUMS

# Not every shell expands the ~ of PREFIX=~/.local.
install: export TARGET = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))

.PHONY: install
install: build ## Install the programs and the chart under PREFIX=/usr/local
	install -d "$$TARGET/bin" "$$TARGET/share/bitflow"
	install $(PROGRAMS:%=$(BIN)/%) "$$TARGET/bin"
	rm -rf "$$TARGET/share/bitflow/chart"
	cp -RL charts/bitflow "$$TARGET/share/bitflow/chart"
	cp LICENSE "$$TARGET/share/bitflow"
	chmod -R a+rX "$$TARGET/share/bitflow"

.PHONY: breaking
breaking: $(TOOLS)/buf $(TOOLS)/apidiff ## Fail if the protos or the public Go packages break users of the last release, or of AGAINST=COMMIT
	@PATH="$(TOOLS):$$PATH" tools/release/breaking $(AGAINST)
