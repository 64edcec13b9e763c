# The R SDK is tested with a real R: the one on the PATH if it has jsonlite, or else one installed here.
TEST_SETUP += r

export PATH := $(CURDIR)/.tools/r-bin:$(PATH)

.PHONY: r
r:
	@if Rscript -e 'library(jsonlite)' >/dev/null 2>&1; then :; \
	elif command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --prefix "$(CURDIR)/.tools/r" --channel conda-forge r-base r-jsonlite && \
		mkdir -p .tools/r-bin && ln -sf ../r/bin/Rscript .tools/r-bin/Rscript; \
	elif command -v apt-get >/dev/null; then \
		$(AS_ROOT) apt-get update -qq && \
		$(AS_ROOT) apt-get install -qq --yes --no-install-recommends r-base-core r-cran-jsonlite; \
	else echo "Install R 4.1 or later with the package jsonlite, then try again." >&2; exit 1; fi
