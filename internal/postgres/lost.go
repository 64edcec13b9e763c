package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// A restart of PostgreSQL that takes less than this fails no call that can be made again.
const patience = 10 * time.Second

// Lost reports whether an error means that PostgreSQL is away, or that the connection to it broke.
func Lost(err error) bool {
	if said, is := errors.AsType[*pgconn.PgError](err); is {
		// Connection exceptions, and shutting down or starting up.
		return strings.HasPrefix(said.Code, "08") || said.Code == "57P01" || said.Code == "57P02" || said.Code == "57P03"
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// Patiently calls try again while PostgreSQL is away, for a few seconds. try must be safe to repeat.
func Patiently(ctx context.Context, try func() error) error {
	for started := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		if err := try(); !Lost(err) || ctx.Err() != nil || time.Since(started) > patience {
			return err
		}
	}
}
