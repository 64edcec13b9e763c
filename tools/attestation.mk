# Certificates and crates are checked by outside libraries, in an environment of their own.
TEST_SETUP += .tools/attestation-bin/outside-python

export PATH := $(CURDIR)/.tools/attestation-bin:$(PATH)

.tools/attestation-bin/outside-python: tools/attestation-requirements.txt
	$(PYTHON) -m venv .tools/attestation
	.tools/attestation/bin/pip install --quiet --requirement $<
	mkdir -p $(@D)
	printf '#!/bin/sh\nexec "$$(dirname "$$0")/../attestation/bin/python" "$$@"\n' > $@
	chmod +x $@
