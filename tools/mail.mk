# E-mail is tested against a real mail server.
TEST_SETUP += .tools/mail-bin/aiosmtpd

export PATH := $(CURDIR)/.tools/mail-bin:$(PATH)

.tools/mail-bin/aiosmtpd: tools/mail.mk
	$(PYTHON) -m venv .tools/mail
	.tools/mail/bin/pip install --quiet aiosmtpd==1.4.6
	mkdir -p $(@D) && ln -sf ../mail/bin/aiosmtpd $@ && touch $@
