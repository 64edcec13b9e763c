# E-mail is tested against a real mail server, and a report's exports against TeX and a PDF reader.
TEST_SETUP += .tools/mail-bin/aiosmtpd typesetting

export PATH := $(CURDIR)/.tools/mail-bin:$(PATH)

.tools/mail-bin/aiosmtpd: tools/boards.mk
	$(PYTHON) -m venv .tools/mail
	.tools/mail/bin/pip install --quiet aiosmtpd==1.4.6
	mkdir -p $(@D) && ln -sf ../mail/bin/aiosmtpd $@ && touch $@

.PHONY: typesetting
typesetting:
	@{ command -v pdflatex && command -v pdftotext; } >/dev/null || \
		{ $(AS_ROOT) apt-get update -qq && $(AS_ROOT) apt-get install -qq --yes --no-install-recommends texlive-latex-base poppler-utils; } || \
		{ echo "Install pdflatex and pdftotext with your system's package manager, then try again." >&2; exit 1; }
