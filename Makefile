PREFIX ?= $(HOME)/.local
BENCH ?= .
FUZZTIME ?= 20s
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null)
BUILD := go build -ldflags '-s -w -X main.version=$(VERSION)'
ARCHIVE := assay-$(or $(VERSION),dev)-$(shell go env GOOS)-$(shell go env GOARCH)

# .ci/tools installs the linter and the test servers here.
export ASSAY_TOOLS ?= $(HOME)/.cache/assay/tools
export PATH := $(PATH):$(ASSAY_TOOLS)/bin

# Linking DuckDB into each test binary is most of a short test run, and gold does that in a third of the time.
GOTEST := go test $(if $(shell command -v ld.gold),-ldflags=-extldflags=-fuse-ld=gold)

.PHONY: build demo test short race fuzz lint bench install dist

build:
	$(BUILD) -o bin/assay ./cmd/assay

demo: build
	rm -rf demo
	bin/assay demo demo

# go test hides skips, so tests list what is not installed in a file.
test:
	@missing=$$(mktemp); ASSAY_TEST_MISSING=$$missing $(GOTEST) -tags fault -count=1 -timeout 40m $(TESTFLAGS) ./...; status=$$?; \
	sort -u $$missing | sed 's/.*/SKIPPED the tests that need &; .ci\/tools installs it./'; rm -f $$missing; exit $$status

short:
	$(GOTEST) -short ./...

race:
	$(MAKE) test TESTFLAGS=-race

fuzz:
	@grep -r --include='*_test.go' -o '^func Fuzz\w*' . | while IFS=': ' read -r file _ name; do \
	go test $$(dirname $$file) -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1x || exit 1; done

# A cache shared between checkouts replays findings under paths that may be gone.
lint:
	go vet -tags bench,fault ./...
	GOLANGCI_LINT_CACHE=$(CURDIR)/.tools/lint golangci-lint run ./...

bench: build
	go test -tags bench ./test/bench -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 3h

install: build
	install -d $(PREFIX)/bin
	install bin/assay $(PREFIX)/bin/assay

dist: build
	rm -rf dist
	mkdir -p dist/$(ARCHIVE)/completions
	cp -R bin/assay README.md CHANGELOG.md docs dist/$(ARCHIVE)/
	for shell in bash zsh fish; do bin/assay completion $$shell > dist/$(ARCHIVE)/completions/assay.$$shell; done
	tar -C dist -czf dist/$(ARCHIVE).tar.gz $(ARCHIVE)
	rm -r dist/$(ARCHIVE)
