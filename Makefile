# A sandbox runs drover's own binary inside any image, so it must be static.
export CGO_ENABLED := 0

.PHONY: build demo test bench lint histories dist

build:
	go build -ldflags='-s -w' -o bin/drover ./cmd/drover

demo: build
	bin/drover demo --exit

# The end-to-end tests run a binary that Go's test cache knows nothing of, hence -count=1.
test: build
	@skips=$$(mktemp); \
	DROVER_TEST_SKIPS=$$skips DROVER_TEST_BINARY='$(CURDIR)/bin/drover' go test -count=1 -vet=off -ldflags='-s -w' -timeout=40m -parallel=4 ./...; \
	status=$$?; sort "$$skips"; rm -f "$$skips"; exit $$status

# BENCH picks some of them, as in: make bench BENCH=Lane
BENCH ?= .
bench: build
	DROVER_TEST_BINARY='$(CURDIR)/bin/drover' go test -run '^$$' -bench '$(BENCH)' -benchtime=1x -timeout=4h ./e2e

lint:
	golangci-lint run ./...
	go vet ./...
	workflowcheck -config workflows/workflowcheck.yaml ./workflows

histories: build
	DROVER_TEST_RECORD='$(CURDIR)/workflows/testdata/histories' DROVER_TEST_BINARY='$(CURDIR)/bin/drover' go test -count=1 -run '^TestHistories|^TestALane' ./e2e

dist:
	deploy/dist.sh
