# The R SDK is tested with a real R: the one on the PATH if it has jsonlite, or else one installed here.
TEST_SETUP += r

export PATH := $(CURDIR)/.tools/r-bin:$(PATH)

.PHONY: r
r: micromamba
	@Rscript -e 'library(jsonlite)' >/dev/null 2>&1 || { \
		micromamba create --yes --quiet --prefix "$(CURDIR)/.tools/r" --channel conda-forge r-base r-jsonlite && \
		mkdir -p .tools/r-bin && ln -sf ../r/bin/Rscript .tools/r-bin/Rscript; }
