# docs/development.md describes the targets.

PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
export PREFIX DESTDIR

# One set of flags for build, test and lint lets them share Go's build cache.
export GOFLAGS := $(sort $(shell go env GOFLAGS) -trimpath -buildvcs=false)

VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# Uncommitted code gets a checksum too, so that the CLI can tell when the daemon
# that is running is another build.
BUILD_VERSION = $(VERSION)$(if $(filter dev %-dirty,$(VERSION)),.$(firstword $(shell cat build/cli.sum build/viewer.sum | cksum)))
STRIP := -s -w
LINT_VERSION := v2.15.0
ACTIONLINT_VERSION := v1.7.12

AGENT := bin/belljar-guest-linux-$(shell go env GOARCH)
LINT := build/tools/golangci-lint
ACTIONLINT := build/tools/actionlint
NODE_MODULES := ui/viewer/node_modules/.package-lock.json
TEST_CLIENTS := e2e/clients/node_modules/.package-lock.json
GUEST_TESTS = $(sort $(patsubst %,./%,$(dir $(shell grep -rl --include='*_test.go' '^//go:build guest' e2e hypervisor))))
# The built-in agent has no code for any one OS, and its SDKs take minutes to compile.
APP := $(filter-out ./app/agentloop/... ./app/cmd/...,$(patsubst %,./%/...,$(wildcard app/*))) ./app/cmd/belljar
DARWIN := $(APP) ./assets/... ./guest/... ./hypervisor/... ./vzmac/...
WINDOWS := $(APP) ./assets/... ./guest/... ./hypervisor/... ./winsandbox/...
ON_MAC := $(filter Darwin,$(shell uname -s))
# The rest is linted and tested without cgo, as it is built, or its libraries would be compiled twice.
WITH_CGO := ./ui/... $(if $(ON_MAC),./vzmac/...)
WITHOUT_CGO := $(filter-out $(WITH_CGO) ./bin/... ./build/... ./dist/... ./docs/...,$(patsubst %/.,./%/...,$(wildcard */.)))
MAC_AGENT := bin/belljar-guest-darwin-arm64
HELPER := $(if $(ON_MAC),bin/belljar-vz $(MAC_AGENT))
TRAY_IF_DISPLAY := $(if $(if $(ON_MAC),$(if $(SSH_CONNECTION),,yes),$(DISPLAY)$(WAYLAND_DISPLAY)),tray)

.PHONY: run test check lint cross windows build build-cli tray image install uninstall clean FORCE
.DEFAULT_GOAL := build
.DELETE_ON_ERROR:
# Packages must be installed before what uses them, and Go is parallel by itself.
.NOTPARALLEL:

run: need-cli+vm+$(TRAY_IF_DISPLAY) image $(TRAY_IF_DISPLAY)
ifneq ($(TRAY_IF_DISPLAY),)
	$(if $(ON_MAC),nohup,setsid -f) bin/belljar-tray </dev/null >build/tray.log 2>&1 $(if $(ON_MAC),&)
endif
	bin/belljar up --name desktop --reuse --view

build: need-cli+tray build-cli tray

build-cli: need-cli bin/belljar bin/belljar-task $(AGENT) $(HELPER)

tray: need-tray bin/belljar-tray

image: need-cli+vm build-cli
	bin/belljar image build

# A staged install (DESTDIR) runs on another machine, so it needs no QEMU here.
install: need-cli+tray+$(if $(DESTDIR),,vm) build
	@packaging/install.sh install $(AGENT)

uninstall:
	@packaging/install.sh uninstall $(AGENT)

lint: need-cli+tray $(LINT) $(ACTIONLINT) $(NODE_MODULES) $(TEST_CLIENTS)
	CGO_ENABLED=0 $(LINT) run $(WITHOUT_CGO)
	$(LINT) run $(WITH_CGO)
	$(ACTIONLINT) .github/workflows/*.yml
	cd ui/viewer && npm run --silent lint && npm run --silent typecheck
	cd e2e/clients && npm run --silent lint && npm run --silent typecheck
	cd examples/typescript && ../../e2e/clients/node_modules/.bin/biome ci --error-on-warnings .

# The linter runs vet too. Fyne's tag "ci" leaves out its OpenGL driver, and so cgo.
# No file for Windows differs by processor, so it is linted for one.
cross: $(LINT)
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go build -tags ci $(WINDOWS) ./ui/...
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 $(LINT) run --build-tags ci $(WINDOWS) ./ui/...
	CGO_ENABLED=0 GOOS=windows GOARCH=arm64 go build $(WINDOWS)
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build $(DARWIN)
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 $(LINT) run $(DARWIN)
	CGO_ENABLED=0 GOOS=darwin GOARCH=amd64 go build $(DARWIN)

# All that an x86-64 Windows needs, the image aside. Only the CLI has a console.
FOR_WINDOWS := GOOS=windows GOARCH=amd64 go build
windows: need-cli+mingw build/cli.sum build/viewer.done
	CGO_ENABLED=0 $(FOR_WINDOWS) -ldflags '$(STRIP) -X belljar/app/client.Version=$(BUILD_VERSION)' -o bin/windows/ ./app/cmd/belljar
	CGO_ENABLED=0 $(FOR_WINDOWS) -ldflags '$(STRIP) -H=windowsgui' -o bin/windows/ ./app/cmd/belljar-task
	CGO_ENABLED=0 $(FOR_WINDOWS) -ldflags '$(STRIP) -H=windowsgui' -o bin/windows/belljar-guest-windows-amd64.exe ./guest/cmd/belljar-guest
	CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go build -ldflags '$(STRIP)' -o bin/windows/belljar-guest-linux-amd64 ./guest/cmd/belljar-guest
	CGO_ENABLED=1 CC=x86_64-w64-mingw32-gcc $(FOR_WINDOWS) -ldflags '$(STRIP) -H=windowsgui' -o bin/windows/ ./ui/cmd/belljar-tray

check: need-cli+tray+test build lint cross
	CGO_ENABLED=0 BELLJAR_TEST_BIN="$$PWD/bin" go test $(WITHOUT_CGO)
	go test $(WITH_CGO)

# One guest keeps two cores busy, so packages gain nothing from running side by side.
TEST_GUESTS := CGO_ENABLED=0 BELLJAR_TEST_BIN="$$PWD/bin" go test -tags guest -p 1 -count=1 -timeout 20m
test: need-cli+tray+vm+test check image $(TEST_CLIENTS)
	$(TEST_GUESTS) $(GUEST_TESTS)

clean:
	rm -rf bin build dist ui/viewer/node_modules ui/viewer/bundle/www e2e/clients/node_modules

include packaging/package.mk packaging/screenshots.mk

# need-a+b installs the system packages of the groups a and b that are missing.
need-%: FORCE
	@packaging/deps.sh $(subst +, ,$*)

bin/belljar: build/cli.sum build/viewer.done
	CGO_ENABLED=0 go build -ldflags '$(STRIP) -X belljar/app/client.Version=$(BUILD_VERSION)' -o $@ ./app/cmd/belljar

bin/belljar-task: build/task.sum
	CGO_ENABLED=0 go build -ldflags '$(STRIP)' -o $@ ./app/cmd/belljar-task

$(AGENT): build/agent.sum
	CGO_ENABLED=0 GOOS=linux go build -ldflags '$(STRIP)' -o $@ ./guest/cmd/belljar-guest

$(MAC_AGENT): build/agent.sum
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build -ldflags '$(STRIP)' -o $@ ./guest/cmd/belljar-guest

# The signature is ad hoc, which is enough for the Mac that made it.
bin/belljar-vz: build/helper.sum
	CGO_ENABLED=1 go build -ldflags '$(STRIP)' -o $@ ./vzmac/cmd/belljar-vz
	codesign --force --sign - --entitlements vzmac/cmd/belljar-vz/entitlements.plist $@

bin/belljar-tray: build/tray.sum
	CGO_ENABLED=1 go build -ldflags '$(STRIP)' -o $@ ./ui/cmd/belljar-tray

build/viewer.done: build/viewer.sum $(NODE_MODULES) $(if $(wildcard ui/viewer/bundle/www/index.html),,FORCE)
	cd ui/viewer && npm run --silent build
	@touch $@

$(NODE_MODULES): build/npm.sum
	cd ui/viewer && npm ci --no-audit --no-fund
	@touch $@

$(TEST_CLIENTS): build/clients.sum
	cd e2e/clients && npm ci --no-audit --no-fund
	@touch $@

$(LINT): build/lint.sum
	CGO_ENABLED=0 GOBIN="$$PWD/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	@touch $@

$(ACTIONLINT): build/actionlint.sum
	CGO_ENABLED=0 GOBIN="$$PWD/$(@D)" go install github.com/rhysd/actionlint/cmd/actionlint@$(ACTIONLINT_VERSION)
	@touch $@

# Each of these changes only when the label or the content of the paths does.
GO_SUM = @packaging/sum.sh $@ '$(1) $(GOFLAGS) $(shell go env GOVERSION)' Makefile go.mod go.sum
build/cli.sum: FORCE
	$(call GO_SUM,$(VERSION)) app assets guest/wire hypervisor vzmac ui/viewer/*.go
build/task.sum: FORCE
	$(GO_SUM) app/agentloop app/client app/cmd/belljar-task app/pause app/tasks/pipe
build/agent.sum: FORCE
	$(GO_SUM) guest
build/helper.sum: FORCE
	$(GO_SUM) hypervisor vzmac
build/tray.sum: FORCE
	$(GO_SUM) app/client assets/icons assets/palette ui/tray ui/cmd
build/viewer.sum: FORCE
	@packaging/sum.sh $@ viewer ui/viewer assets/icons assets/palette
build/npm.sum: FORCE
	@packaging/sum.sh $@ npm ui/viewer/package-lock.json
build/clients.sum: FORCE
	@packaging/sum.sh $@ npm e2e/clients/package-lock.json
build/actionlint.sum: FORCE
	@packaging/sum.sh $@ $(ACTIONLINT_VERSION) /dev/null
build/lint.sum: FORCE
	@packaging/sum.sh $@ '$(LINT_VERSION) $(shell go env GOVERSION)' /dev/null
