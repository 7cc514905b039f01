# Only Go is needed. The control plane and the linter are installed into .tools/ on first use.

TOOLS := go run ./e2e/cmd/tools
HISTORIES ?= 1000000
BENCH ?= .
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

.DEFAULT_GOAL := build
.PHONY: soak bench build dist manifests monitoring screenshots demo test test-race test-unit test-e2e test-node lint diagram help plane

build: ## Build bin/handover
	go build -o bin/handover ./cmd/handover

dist: ## Build archives, the chart and checksums into dist/; takes VERSION, PLATFORMS, and BASE_URL for krew
	@HELM=$$($(TOOLS) helm) VERSION='$(VERSION)' PLATFORMS='$(PLATFORMS)' deploy/dist.sh

demo: build ## Finish a stuck upgrade, then explain, protect and guard ordinary rollouts, on a local control plane; KEEP=1 leaves it running
	go build -o bin/demo ./e2e/cmd/demo
	@bin/demo -handover bin/handover $(if $(filter-out 0 no false,$(KEEP)),-keep)

test: test-unit test-e2e ## Run all tests

# The compiler, the linter and the tests spend less time on garbage.
test-unit test-race test-e2e lint: export GOGC = 400
test-unit test-race test-e2e lint: export GOMEMLIMIT = 3GiB

# The race detector needs a build of its own, which for client-go takes minutes. The store does without that.
test-unit: ## Run the unit tests, the store's also under the race detector
	go test -vet=off ./...
	go test -race -vet=off ./store

test-race: ## Run all unit tests under the race detector
	go test -race -vet=off ./...

# These go first, so that none runs alone at the end. Those that keep the processor busy take turns with those that mostly wait.
LONGEST = ./e2e/rivals ./e2e/page ./e2e/guide ./e2e/protection ./e2e/faults ./e2e/monitoring ./e2e/install ./e2e/features ./e2e/guards ./e2e/releasing

# The binary is linked once for all packages. Go's test cache would miss a change to it.
test-e2e: plane ## Run the scenarios on a real control plane; RUN=regexp picks some
	go build -tags failpoints -buildvcs=false -ldflags '-s -w' -o bin/handover-failpoints ./cmd/handover
	HANDOVER_BINARY=$${HANDOVER_BINARY:-$(CURDIR)/bin/handover-failpoints} go test -tags e2e -vet=off -parallel 8 -count 1 -timeout 30m $(if $(RUN),-run '$(RUN)') $(LONGEST) ./e2e/...

# Outside CI: the emulated machine takes a whole core.
test-node: ## Break workloads on a real kubelet, in a guest; RUN=/regexp picks some, RECORD=1 renews the recordings
	go test -tags e2e,node ./e2e/node -v -parallel 100 -count 1 -timeout 60m -run 'TestOnARealNode$(RUN)' $(if $(RECORD),-record)

soak: plane test-race ## Run many more simulated histories, and real handovers and guarded rollouts under random faults
	go test ./internal/fsm/simulation ./internal/fsm/simulation/protection -run TestHistories -v -count 1 -timeout 0 -rapid.seed 0 -rapid.checks $(HISTORIES)
	go test ./internal/fsm/simulation/canary -run TestHistories -v -count 1 -timeout 0 -rapid.seed 0 -rapid.checks $$(($(HISTORIES) / 20))
	go test -tags e2e,soak -p 1 -run Soak -parallel 6 -v -count 1 -timeout 60m ./e2e/faults ./e2e/guarded

# One package at a time: the figures mean nothing on a busy machine.
bench: build plane ## Measure the real binary; BENCH=regexp picks some
	HANDOVER_BINARY=$(CURDIR)/bin/handover go test -tags e2e -p 1 -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 90m ./e2e/bench ./e2e/features

# The second run covers the files that the tags leave out.
lint: ## Lint all code, with and without the build tags
	@lint=$$($(TOOLS) golangci-lint) && set -x && \
		"$$lint" run --build-tags e2e,soak,node,failpoints ./... && "$$lint" run ./internal/process/failpoint/

diagram: ## Redraw the state diagram in docs/contributing.md
	go test ./docs -run TestDiagram -update

manifests: ## Generate deploy/kustomize from the chart
	go test -tags e2e ./e2e/install -run TestKustomizeFollowsTheChart -update

monitoring: ## Generate the dashboards, and deploy/prometheus from the chart
	go generate ./deploy/dashboards
	go test -tags e2e ./e2e/monitoring -run TestThePlainRuleFileFollowsTheChart -update

screenshots: ## Take the pictures of the page in docs/images
	go test -tags e2e ./e2e/page -count 1 -run TestLightAndDark -screenshots '$(CURDIR)/docs/images'

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

# Installing first keeps a slow download out of the tests' time limits.
plane:
	@$(TOOLS) etcd kube-apiserver kube-controller-manager kubectl helm kustomize prometheus alertmanager chromium >/dev/null
