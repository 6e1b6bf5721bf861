.PHONY: build demo test lint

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

lint:
	go build ./...
	go vet ./...
	$(GOLANGCI_LINT) run
