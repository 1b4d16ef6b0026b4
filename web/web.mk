# The dashboard. Only these targets need Node 20 or later.

DASHBOARD := services/gateway/internal/dashboard/built

web/node_modules: web/package-lock.json
	cd web && npm ci --no-audit --no-fund --ignore-scripts && touch node_modules

.PHONY: web
web: web/node_modules ## Build the dashboard from web/src. Commit the result
	cd web && npm run --silent build

.PHONY: web-lint
web-lint: web/node_modules ## Lint and type-check the dashboard, and fail if its build is stale
	cd web && npm run --silent lint
	@before=$$(cksum $(DASHBOARD)/*) && $(MAKE) web && [ "$$before" = "$$(cksum $(DASHBOARD)/*)" ] || \
		{ echo "$(DASHBOARD) was stale; commit it as it is now."; exit 1; }

.PHONY: web-test
web-test: build web/node_modules ## Test the dashboard in Chromium, against the demo; SCREENSHOTS=FOLDER keeps pictures
	cd web && BITFLOW_TEST_BIN="$(CURDIR)/$(BIN)" npm test
	BITFLOW_TEST_BIN="$(CURDIR)/$(BIN)" go test -vet off -count 1 ./tests/access -run TestTheDashboard -browser
