VERSION  ?= 0.1.0
BINDIR   ?= $(HOME)/.local/bin
# Extra flags for go test, such as TESTARGS='-run TestAccTable -v'.
TESTARGS ?=
CLIS     ?= terraform-1.11 terraform tofu
# A release's commit, and a checkout of it after make build. Left out, that is made from git history.
RELEASE     ?= 32d556e
RELEASE_DIR ?=
# For day-two: how many histories, the first seed, how many kinds of failure to shrink, and another provider binary.
HISTORIES ?= 500
SEED      ?= 1
SHRINK    ?= 3
PROVIDER  ?=

export CHECKPOINT_DISABLE := 1

# Only the sandbox needs cgo, for DuckDB.
GO         := CGO_ENABLED=0 go
SANDBOX_GO := CGO_ENABLED=1 go -C sandbox
# The tests spend much of their time waiting, so more of them run at once than there are cores.
TEST_FLAGS := -count=1 -parallel 6 -timeout 60m $(TESTARGS)
WITH_CLI   := cli=$$(scripts/tool full-cli) && export LAKEHOUSE_CLI="$$cli" LAKEHOUSE_BIN="$(CURDIR)/bin" &&
WITH_RELEASE := dir=$(or $(abspath $(RELEASE_DIR)),$$(scripts/release $(RELEASE))) && export LAKEHOUSE_RELEASE="$$dir" &&

.PHONY: help build provider command install demo sandbox test test-quick testacc test-matrix test-awkward test-race test-upgrade
.PHONY: sandbox-program install-sandbox test-release pin faults day-two fuzz interop bench lint vet docs docs-check snapshot clean
.NOTPARALLEL:

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' GNUmakefile | expand -t 17

provider:
	$(GO) build $(BUILD_FLAGS) -ldflags '-s -w -X main.version=$(VERSION)' -o bin/terraform-provider-lakehouse .

command:
	$(GO) build $(BUILD_FLAGS) -ldflags '-s -w -X main.version=$(VERSION)' -o bin/lakehouse ./cmd/lakehouse

sandbox-program:
	$(SANDBOX_GO) build $(BUILD_FLAGS) -ldflags '-s -w' -o ../bin/lakehouse-sandbox .

build: provider command sandbox-program ## Build the provider, the lakehouse command and the sandbox into bin/

install: provider command ## Put the provider where Terraform and OpenTofu find it, and lakehouse in BINDIR
	@scripts/install bin/terraform-provider-lakehouse $(VERSION)
	@mkdir -p "$(BINDIR)" && install -m 0755 bin/lakehouse "$(BINDIR)" && echo "Installed lakehouse in $(BINDIR)"

install-sandbox: sandbox-program ## Put lakehouse-sandbox in BINDIR
	@mkdir -p "$(BINDIR)" && install -m 0755 bin/lakehouse-sandbox "$(BINDIR)" && echo "Installed lakehouse-sandbox in $(BINDIR)"

# A first demo is nearly all compiling, which is far quicker without optimisation.
demo: ## Run the materialized-view stack on the sandbox, and review a plan
	@$(MAKE) --no-print-directory build BUILD_FLAGS="-gcflags='all=-N -l -dwarf=false'"
	@scripts/demo

sandbox: build ## Start the sandbox, and print the variables that point clients at it
	@bin/lakehouse-sandbox -listen $(or $(LISTEN),127.0.0.1:0) -env

test: build ## Run the unit tests, and the acceptance tests on the sandbox
	$(SANDBOX_GO) test $(TEST_FLAGS) ./...
	$(WITH_CLI) LAKEHOUSE_REAL_AWS= $(GO) test $(TEST_FLAGS) ./...

test-quick: build ## Run the provider's tests that need no CLI, less the exhaustive ones
	LAKEHOUSE_BIN="$(CURDIR)/bin" LAKEHOUSE_REAL_AWS= $(GO) test -short -p 8 $(TEST_FLAGS) ./...

testacc: SHELL := bash
testacc: provider command ## Run the acceptance tests in your own AWS account; this costs money
	set -o pipefail && $(WITH_CLI) LAKEHOUSE_REAL_AWS=1 $(GO) test -p 1 -json -run '^TestAcc' -count=1 -timeout 12h $(TESTARGS) ./... | \
	  $(GO) run ./internal/acctest/verdicts contributing/assumptions.md

test-matrix: build ## Run the acceptance tests on Terraform 1.11, Terraform 1.15 and OpenTofu
	for name in $(CLIS); do \
	  cli=$$(scripts/tool $$name) && LAKEHOUSE_CLI="$$cli" LAKEHOUSE_BIN="$(CURDIR)/bin" LAKEHOUSE_REAL_AWS= \
	    $(GO) test -run '^TestAcc' $(TEST_FLAGS) ./... || exit 1; \
	done

test-awkward: build ## Run the acceptance tests with short pages, lagging reads and the other readings of AWS
	$(WITH_CLI) LAKEHOUSE_REAL_AWS= SETS="$(SETS)" scripts/awkward $(TEST_FLAGS)

test-race: ## Run the tests, and the programs, under the race detector
	CGO_ENABLED=1 go build -race -o bin/race/terraform-provider-lakehouse .
	CGO_ENABLED=1 go build -race -o bin/race/lakehouse ./cmd/lakehouse
	$(SANDBOX_GO) build -race -o ../bin/race/lakehouse-sandbox .
	$(SANDBOX_GO) test -race $(TEST_FLAGS) ./...
	$(WITH_CLI) LAKEHOUSE_BIN="$(CURDIR)/bin/race" LAKEHOUSE_REAL_AWS= CGO_ENABLED=1 go test -race $(TEST_FLAGS) ./...

test-upgrade: CLIS = terraform tofu
test-upgrade: build ## Apply the examples with the commit RELEASE, and expect empty plans from this build
	$(WITH_RELEASE) for name in $(CLIS); do \
	  cli=$$(scripts/tool $$name) && LAKEHOUSE_CLI="$$cli" LAKEHOUSE_BIN="$(CURDIR)/bin" LAKEHOUSE_REAL_AWS= \
	    $(GO) test -tags release -run '^TestUpgrade$$' $(TEST_FLAGS) ./compat || exit 1; \
	done

test-release: CLIS = terraform tofu
test-release: build ## Install from the archives and from a git URL, and move released state to another provider address
	$(MAKE) --no-print-directory snapshot QUICK=1
	for name in $(CLIS); do \
	  cli=$$(scripts/tool $$name) && LAKEHOUSE_CLI="$$cli" LAKEHOUSE_BIN="$(CURDIR)/bin" LAKEHOUSE_REAL_AWS= \
	    $(GO) test -tags release -run '^Test(Install|ReplaceProvider)' $(TEST_FLAGS) ./e2e ./compat || exit 1; \
	done

pin: ## Record what the commit RELEASE stores and accepts, under compat/testdata
	$(WITH_CLI) $(WITH_RELEASE) export LAKEHOUSE_BIN="$$dir/bin" LAKEHOUSE_REAL_AWS= && \
	  LAKEHOUSE_PIN=$(RELEASE) $(GO) test -tags release -run '^TestPin$$' $(TEST_FLAGS) ./compat && \
	  $(GO) test -run '/^$(RELEASE)$$' $(TEST_FLAGS) ./compat

faults: build ## Inject every fault at every request of every example stack
	$(WITH_CLI) LAKEHOUSE_REAL_AWS= LAKEHOUSE_FAULTS=all $(GO) test -v -run '^TestFaultSweep' -count=1 -parallel 4 -timeout 12h $(TESTARGS) ./e2e

day-two: build ## Make random edits to governed stacks, and check access and rows after every write
	$(WITH_CLI) LAKEHOUSE_REAL_AWS= LAKEHOUSE_HISTORIES=$(HISTORIES) LAKEHOUSE_SEED=$(SEED) LAKEHOUSE_SHRINK=$(SHRINK) \
	  LAKEHOUSE_PROVIDER="$(abspath $(PROVIDER))" $(GO) -C daytwo test -run '^TestHistories$$' -count=1 -parallel 6 -timeout 12h $(TESTARGS)

fuzz: ## Fuzz each parser for FUZZTIME
	scripts/fuzz $(FUZZTIME)

interop: build ## Check the provider and the sandbox against clients written by others
	$(WITH_CLI) LAKEHOUSE_REAL_AWS= $(GO) test -tags interop -v $(TEST_FLAGS) ./interop

bench: build ## Measure this provider against hashicorp/aws
	$(WITH_CLI) LAKEHOUSE_REAL_AWS= $(GO) test -tags bench -v -count=1 -timeout 12h $(TESTARGS) ./bench

vet: ## Run go vet on both modules
	$(GO) vet -tags interop,bench,release ./...
	$(SANDBOX_GO) vet ./...

lint: ## Run golangci-lint on both modules, and actionlint on the workflows
	lint=$$(scripts/tool golangci-lint) && CGO_ENABLED=0 "$$lint" run && cd sandbox && CGO_ENABLED=1 "$$lint" run
	lint=$$(scripts/tool actionlint) && "$$lint" .github/workflows/*.yml

docs: provider ## Generate docs/
	@scripts/docs

docs-check: provider ## Fail if docs/ is out of date
	@scripts/docs check

snapshot: ## Build the release archives into dist/, without publishing; with QUICK=1, only for this machine
	scripts/archives portable $(VERSION) --snapshot
	scripts/archives sandbox $(VERSION)
	scripts/archives checksums $(VERSION)

clean: ## Remove what was built and installed under the checkout
	rm -rf bin dist .tools
