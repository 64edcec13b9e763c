package notice

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"net/smtp"
	"net/url"
	"os"
	"strings"
	"time"

	"assay/internal/platform/records"
)

// A notice that the mail server has not taken after this many seconds is given up.
const mostWait = 2 * 24 * 60 * 60

const sendSeconds = 30

// A mailer is the operator's mail server.
type mailer struct {
	server *url.URL
	from   *mail.Address
	site   string
}

// mailerOf reads the environment, which unlike a flag keeps a password out of the list of processes.
func mailerOf(variable func(string) string) (*mailer, error) {
	server, err := url.Parse(variable("ASSAY_SMTP"))
	if err != nil || server.Scheme != "smtp" && server.Scheme != "smtps" || server.Port() == "" {
		return nil, errors.New("ASSAY_SMTP must be smtp://[USER:PASSWORD@]HOST:PORT or smtps://…")
	}
	from, err := mail.ParseAddress(variable("ASSAY_MAIL_FROM"))
	if err != nil {
		return nil, errors.New("ASSAY_MAIL_FROM must be an e-mail address")
	}
	return &mailer{server, from, strings.TrimRight(variable("ASSAY_PUBLIC_URL"), "/")}, nil
}

func (ns Notices) work(ctx context.Context) {
	m, err := mailerOf(os.Getenv)
	if err != nil {
		if os.Getenv("ASSAY_SMTP") != "" {
			ns.Log.Error("no e-mail will be sent", "error", err)
		}
		return
	}
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if err := ns.mailDue(ctx, m); err != nil {
			ns.Log.Error("cannot read notices", "error", err)
		}
	}
}

type letter struct {
	Notice
	to string
}

func (ns Notices) mailDue(ctx context.Context, m *mailer) error {
	letters, err := records.All(ctx, ns.DB, func(l *letter) []any { return append(l.fields(), &l.to) },
		`SELECT id, title, text, path, created, seen, CASE WHEN disabled THEN '' ELSE email END FROM notices JOIN users ON name = reader
		WHERE mail_at > 0 AND mail_at <= $1 ORDER BY mail_at LIMIT 200`, records.Now())
	for i := 0; i < len(letters) && err == nil && ctx.Err() == nil; i++ {
		l, again := letters[i], int64(0)
		// Another server may have read it too. Should this one die, it is due again when a send has timed out.
		if mine, err := ns.DB.Changed(ctx, `UPDATE notices SET mail_at = $3 WHERE id = $1 AND mail_at > 0 AND mail_at <= $2`,
			l.ID, records.Now(), records.Now()+sendSeconds+10); err != nil {
			return err
		} else if !mine {
			continue
		}
		if age := records.Now() - l.Created.Unix(); l.to != "" && age < mostWait {
			if err := m.send(ctx, l); err != nil {
				again = records.Now() + min(age+1, 3600) // each wait doubles
				ns.Log.Warn("cannot send e-mail", "notice", l.ID, "error", err)
			}
		}
		err = ns.DB.Exec(ctx, `UPDATE notices SET mail_at = $2 WHERE id = $1 AND mail_at > 0`, l.ID, again)
	}
	return err
}

// send encrypts, unless the mail server is on this machine.
func (m *mailer) send(ctx context.Context, l *letter) error {
	ctx, cancel := context.WithTimeout(ctx, sendSeconds*time.Second)
	defer cancel()
	plain, err := new(net.Dialer).DialContext(ctx, "tcp", m.server.Host)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = plain.Close() })
	connection, secure := plain, &tls.Config{ServerName: m.server.Hostname(), MinVersion: tls.VersionTLS12}
	if m.server.Scheme == "smtps" {
		connection = tls.Client(plain, secure)
	}
	c, err := smtp.NewClient(connection, secure.ServerName)
	if err == nil && m.server.Scheme == "smtp" && !plain.RemoteAddr().(*net.TCPAddr).IP.IsLoopback() {
		err = c.StartTLS(secure)
	}
	if password, given := m.server.User.Password(); given && err == nil {
		err = c.Auth(smtp.PlainAuth("", m.server.User.Username(), password, secure.ServerName))
	}
	if err != nil {
		return err
	} else if err := cmp.Or(c.Mail(m.from.Address), c.Rcpt(l.to)); err != nil {
		return err
	}
	body, err := c.Data()
	if err != nil {
		return err
	} else if _, err := body.Write(m.message(l)); err != nil {
		return err
	} else if err := body.Close(); err != nil {
		return err
	}
	_ = c.Quit() // it has been taken
	return nil
}

func (m *mailer) message(l *letter) []byte {
	var text bytes.Buffer
	subject := strings.ReplaceAll(mime.QEncoding.Encode("utf-8", strings.Join(strings.Fields(l.Title), " ")), "?= =?", "?=\r\n =?")
	fmt.Fprintf(&text, "From: %s\r\nTo: %s\r\nSubject: %s\r\nDate: %s\r\nMessage-ID: <%s@%s>\r\n", m.from, &mail.Address{Address: l.to},
		subject, l.Created.Format(time.RFC1123Z), l.ID, m.from.Address[strings.LastIndex(m.from.Address, "@")+1:])
	text.WriteString("Auto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n")
	body := quotedprintable.NewWriter(&text)
	fmt.Fprintf(body, "%s\n\nSee it, or stop following it: %s%s\n", l.Text, m.site, l.Path)
	_ = body.Close()
	return text.Bytes()
}
