# The catalogue is tested on a real PostgreSQL, which tests/postgres.py starts on a loopback port.
TEST_SETUP += postgresql

.PHONY: postgresql
postgresql:
	@command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || \
		{ $(AS_ROOT) apt-get update -qq && $(AS_ROOT) apt-get install -qq --yes --no-install-recommends postgresql; } || \
		{ echo "Install PostgreSQL's server with your system's package manager, then try again." >&2; exit 1; }

# The server's tests, unchanged, with the records on PostgreSQL.
.PHONY: test-postgres
test-postgres: install
	.venv/bin/python tests/postgres.py .venv/bin/pytest tests/test_server_*.py tests/test_web.py \
		$(patsubst %,tests/test_%.py,search boards challenges reports)
