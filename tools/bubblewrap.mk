# The sandbox is tested in each of its modes, and one of them needs bwrap.
ifeq ($(shell uname -s),Linux)
TEST_SETUP += bubblewrap
endif

AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: bubblewrap
bubblewrap:
	@command -v bwrap >/dev/null || \
		{ $(AS_ROOT) apt-get update -qq && $(AS_ROOT) apt-get install -qq --yes bubblewrap; } || \
		{ echo "Install bubblewrap with your system's package manager, then try again." >&2; exit 1; }
