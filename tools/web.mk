# The pages' scripts are built from locked npm packages and embedded. Without them the pages are plain HTML.
NODE_MODULES := web/node_modules/.package-lock.json

.PHONY: scripts lint-scripts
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
