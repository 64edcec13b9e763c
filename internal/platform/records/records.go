// Package records is the server's SQL database: its schema, transactions, paged lists, and the kinds
// of refusal that all of the platform shares.
//
// Statements use only what SQLite and PostgreSQL both have. A transaction travels in the context, so
// a function works the same inside one and outside.
package records

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	_ "modernc.org/sqlite" // the driver

	"assay/internal/fault"
	"assay/internal/postgres"
)

// DB is an open database. Several processes may have it open at once.
type DB struct {
	Writer  *sql.DB // one connection, since transactions take turns
	Shared  bool    // it is PostgreSQL, which other machines may have open too
	readers *sql.DB
}

// Open opens a SQLite file or a PostgreSQL address, and creates or migrates the tables if need be.
func Open(ctx context.Context, where string) (db *DB, err error) {
	connect := func() (*sql.DB, error) { return openSQLite(where) }
	shown := where
	if db = (&DB{Shared: postgres.IsURL(where)}); db.Shared {
		connect, shown = func() (*sql.DB, error) { return postgres.Open(ctx, where, nil) }, postgres.Redact(where)
	}
	if db.Writer, err = connect(); err != nil {
		return nil, err
	} else if db.readers, err = connect(); err != nil {
		return nil, errors.Join(err, db.Writer.Close())
	}
	db.Writer.SetMaxOpenConns(1)
	db.readers.SetMaxOpenConns(8)
	db.readers.SetMaxIdleConns(8)
	if err := db.Transact(ctx, db.migrate); err != nil {
		return nil, errors.Join(fault.New(fault.From(err).Code, "cannot open %s: %w", shown, err), db.Close())
	}
	return db, nil
}

func openSQLite(path string) (*sql.DB, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600) // never open one that exists: to close it would drop SQLite's locks
	if err == nil {
		_ = file.Close()
	}
	address := url.URL{Scheme: "file", Path: path, RawQuery: "_txlock=immediate" +
		"&_pragma=busy_timeout(30000)&_pragma=journal_mode(wal)&_pragma=synchronous(full)&_pragma=foreign_keys(1)"}
	return sql.Open("sqlite", address.String())
}

// Close closes the database.
func (db *DB) Close() error { return errors.Join(db.readers.Close(), db.Writer.Close()) }

// CopyTo writes a consistent copy to a new file, while others go on writing.
func (db *DB) CopyTo(ctx context.Context, path string) error {
	_, err := db.readers.ExecContext(ctx, `VACUUM INTO $1`, path)
	return err
}

type txKey struct{}

// Tx gives the transaction that ctx is in, or nil.
func Tx(ctx context.Context) *sql.Tx {
	tx, _ := ctx.Value(txKey{}).(*sql.Tx)
	return tx
}

// Transact does all of work or none. Transactions take turns, so what one reads stays true until it ends.
func (db *DB) Transact(ctx context.Context, work func(context.Context) error) error {
	if Tx(ctx) != nil {
		return work(ctx)
	}
	ctx = context.WithoutCancel(ctx) // a caller who hangs up must not cost the only connection
	tx, err := db.Writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if db.Shared {
		if _, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock(1)`); err != nil {
			return err
		}
	}
	if err := work(context.WithValue(ctx, txKey{}, tx)); err != nil {
		return err
	}
	return tx.Commit()
}

// Exec runs a statement.
func (db *DB) Exec(ctx context.Context, statement string, args ...any) error {
	_, err := db.Changed(ctx, statement, args...)
	return err
}

// Changed runs a statement, and reports whether it touched a row.
func (db *DB) Changed(ctx context.Context, statement string, args ...any) (changed bool, _ error) {
	err := db.Transact(ctx, func(ctx context.Context) error {
		result, err := Tx(ctx).ExecContext(ctx, statement, args...)
		if err != nil {
			return err
		}
		count, err := result.RowsAffected()
		changed = count > 0
		return err
	})
	return changed, err
}

// All reads every row of a query. fields says where a row's columns go.
func All[T any](ctx context.Context, db *DB, fields func(*T) []any, query string, args ...any) ([]*T, error) {
	ask := db.readers.QueryContext
	if tx := Tx(ctx); tx != nil {
		ask = tx.QueryContext
	}
	rows, err := ask(context.WithoutCancel(ctx), query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	all := []*T{}
	for err == nil && rows.Next() {
		all = append(all, new(T))
		err = rows.Scan(fields(all[len(all)-1])...)
	}
	return all, errors.Join(err, rows.Err())
}

// One reads the first row of a query, or gives nil.
func One[T any](ctx context.Context, db *DB, fields func(*T) []any, query string, args ...any) (*T, error) {
	all, err := All(ctx, db, fields, query, args...)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	return all[0], nil
}

// Column reads a query of one column.
func Column[T any](ctx context.Context, db *DB, query string, args ...any) ([]T, error) {
	all, err := All(ctx, db, func(value *T) []any { return []any{value} }, query, args...)
	values := make([]T, len(all))
	for i := range all {
		values[i] = *all[i]
	}
	return values, err
}

// Value reads a query of one value, or gives the zero value.
func Value[T any](ctx context.Context, db *DB, query string, args ...any) (value T, _ error) {
	all, err := Column[T](ctx, db, query, args...)
	if len(all) > 0 {
		value = all[0]
	}
	return value, err
}

// NewID gives an id that sorts by time and cannot be guessed.
func NewID() string {
	return fmt.Sprintf("%013x%s", time.Now().UnixMicro(), strings.ToLower(rand.Text()[:11]))
}
