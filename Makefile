# Needs Go and Python 3.11 or later. Everything else is installed into .venv and .tools on first use.

PYTHON ?= python3
FUZZ_TIME ?= 2m
GOLANGCI_VERSION := v2.16.0

VENV := .venv/requirements-dev.txt
GOLANGCI := .tools/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
# A file in tools/ can add the targets that its tests need: TEST_SETUP += name
TEST_SETUP := install

export CGO_ENABLED := 0
export PATH := $(CURDIR)/.venv/bin:$(PATH)
ASSAY_PUBLIC_DATA ?= ../shared/data
override ASSAY_PUBLIC_DATA := $(if $(filter /%,$(firstword $(ASSAY_PUBLIC_DATA))),,$(CURDIR)/)$(ASSAY_PUBLIC_DATA)
export ASSAY_PUBLIC_DATA

.DEFAULT_GOAL := build
.PHONY: build install lint test demo bench fuzz
-include tools/*.mk

build:
	go build -trimpath -o bin/assay ./cmd/assay

# Puts the `assay` command and package into .venv, as pip would for a user.
install: $(VENV)
	.venv/bin/pip install --quiet --no-build-isolation --no-deps --force-reinstall .

lint: $(VENV) $(GOLANGCI)
	$(GOLANGCI) run --allow-serial-runners
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy

# Go's test cache is off, since it cannot see what a test's Python processes read.
test: lint $(TEST_SETUP)
	go test -count=1 -timeout 20m ./...
	.venv/bin/pytest --numprocesses 3 --dist loadfile --durations 15
	@test -d "$$ASSAY_PUBLIC_DATA" || \
		echo "The published figures were not checked: there is no public data in $$ASSAY_PUBLIC_DATA (ASSAY_PUBLIC_DATA)."

demo: install
	bash examples/digits/demo.sh

bench: install
	.venv/bin/python -m bench

# `go test` fuzzes one target at a time.
fuzz: $(TEST_SETUP)
	@set -e; for package in $$(go list ./...); do \
		targets=$$(go test -list '^Fuzz' $$package); \
		for target in $$(echo "$$targets" | grep '^Fuzz'); do \
			echo "$$package $$target"; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZ_TIME) $$package; \
		done; \
	done

$(VENV): requirements-dev.txt
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --requirement $<
	cp $< $@

$(GOLANGCI):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)
