# Environments and debuggers are tested with the real tools. Those that are missing are installed here.
UV_VERSION := 0.14.0

TEST_SETUP += uv delve
ifeq ($(shell uname -s),Linux)
TEST_SETUP += apptainer
endif

# Last, since a conda environment also holds programs that the system has.
export PATH := $(PATH):$(CURDIR)/.tools/uv/bin:$(CURDIR)/.tools/delve/bin:$(CURDIR)/.tools/apptainer/bin

.PHONY: uv micromamba delve apptainer
uv:
	@command -v uv >/dev/null || $(PYTHON) -m pip install --quiet --target .tools/uv uv==$(UV_VERSION)

micromamba:
	@command -v micromamba >/dev/null || { echo "Install micromamba, then try again." >&2; exit 1; }

delve: micromamba
	@command -v dlv >/dev/null || micromamba create --yes --quiet --prefix "$(CURDIR)/.tools/delve" --channel conda-forge delve

apptainer: micromamba
	@command -v apptainer >/dev/null || micromamba create --yes --quiet --prefix "$(CURDIR)/.tools/apptainer" --channel conda-forge apptainer
