.PHONY: build demo test lint docs screenshots bench bench-audit

# Flags for go test, such as -race, and for the report, such as -no-skips.
TESTFLAGS ?=
REPORTFLAGS ?=
GOLANGCI_LINT ?= golangci-lint

build:
	CGO_ENABLED=0 go build -o bin/belay ./cmd/belay
	CGO_ENABLED=0 go build -o bin/belay-bot ./cmd/bot
	CGO_ENABLED=0 go build -o bin/belay-worker ./cmd/worker

demo:
	@echo "Building Belay. The first build takes a few minutes."
	@CGO_ENABLED=0 go build -o bin/belay ./cmd/belay
	@bin/belay demo $(ARGS)

test:
	@CGO_ENABLED=$(if $(findstring -race,$(TESTFLAGS)),1,0) go run ./tools/testreport $(REPORTFLAGS) -- $(TESTFLAGS) ./...

bench: bench-audit

# The audit trail at a million entries. It needs redis-server, 1 GB of memory and 2 GB of temporary files.
bench-audit:
	CGO_ENABLED=0 go build -o bin/belay ./cmd/belay
	CGO_ENABLED=0 go run ./bench/audit

# The pages that are generated from the code.
docs:
	BELAY_UPDATE_DOCS=1 go test -count=1 -run UpToDate ./internal/commands

# The README's picture, and every kind of message at a phone's width. Both need Chromium and an emoji font.
screenshots:
	mkdir -p bin/screenshots
	BELAY_SCREENSHOTS="$(CURDIR)/bin/screenshots" go test -count=1 -run Browser ./e2e ./internal/demo/page
	cp bin/screenshots/demo.png docs/demo.png

lint:
	go build ./...
	go vet ./...
	$(GOLANGCI_LINT) run
