# The pages' scripts are built from locked npm packages and embedded. Without them the pages are plain HTML.
NODE_MODULES := web/node_modules/.package-lock.json
TEST_SETUP += scripts chromium

.PHONY: scripts lint-scripts chromium
ifneq ($(shell command -v npm),)
build: scripts
endif
lint: lint-scripts

scripts: $(NODE_MODULES)
	npm --prefix web run --silent build

lint-scripts: $(NODE_MODULES)
	npm --prefix web run --silent lint

$(NODE_MODULES): web/package-lock.json
	npm --prefix web ci --ignore-scripts --no-audit --no-fund --loglevel=error

chromium:
	@command -v chromium >/dev/null || \
		{ $(AS_ROOT) apt-get update -qq && $(AS_ROOT) apt-get install -qq --yes chromium; } || \
		{ echo "Install chromium with your system's package manager, then try again." >&2; exit 1; }
