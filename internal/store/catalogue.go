package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	_ "modernc.org/sqlite" // the driver

	"assay/internal/fault"
)

// migrations[i] takes the catalogue from format version i to i+1. A released one never changes.
var migrations = []string{`
CREATE TABLE store_format (version INTEGER NOT NULL);
INSERT INTO store_format VALUES (0);
CREATE TABLE segments (
	name       TEXT PRIMARY KEY,
	space      TEXT NOT NULL,
	recipe     TEXT NOT NULL,
	origin     TEXT NOT NULL,
	conditions TEXT NOT NULL,
	items      BIGINT NOT NULL,
	bytes      BIGINT NOT NULL,
	blob_bytes BIGINT NOT NULL,
	created    BIGINT NOT NULL
);
CREATE INDEX segments_by_recipe ON segments (space, recipe);
CREATE TABLE recipes (
	space   TEXT NOT NULL,
	digest  TEXT NOT NULL,
	block   TEXT NOT NULL,
	text    TEXT NOT NULL,
	checked BOOLEAN NOT NULL,
	keep    BOOLEAN NOT NULL,
	used    BIGINT NOT NULL,
	PRIMARY KEY (space, digest)
);
CREATE TABLE notes (
	space   TEXT NOT NULL,
	key     TEXT NOT NULL,
	value   BYTEA NOT NULL,
	written BIGINT NOT NULL,
	PRIMARY KEY (space, key)
);
CREATE TABLE documents (
	space TEXT NOT NULL,
	key   TEXT NOT NULL,
	value BYTEA NOT NULL,
	PRIMARY KEY (space, key)
);
CREATE TABLE edits (
	number  BIGINT PRIMARY KEY,
	space   TEXT NOT NULL,
	subject TEXT NOT NULL,
	author  TEXT NOT NULL,
	made    BIGINT NOT NULL,
	change  BYTEA NOT NULL
);
CREATE INDEX edits_by_subject ON edits (space, subject, number);
CREATE TABLE runs (
	id         TEXT PRIMARY KEY,
	space      TEXT NOT NULL,
	experiment TEXT NOT NULL,
	started    BIGINT NOT NULL,
	manifest   TEXT NOT NULL
);
CREATE INDEX runs_by_time ON runs (space, started);
CREATE INDEX runs_by_experiment ON runs (space, experiment, started);
`}

type catalogue struct {
	db       *sql.DB
	lastEdit func() (*sql.Stmt, error) // prepared, since each look-up from a notebook asks it
}

func (s *Store) openCatalogue() error {
	path := filepath.Join(s.Dir, "catalogue.db")
	address := url.URL{Scheme: "file", Path: path, RawQuery: "_txlock=immediate" +
		"&_pragma=busy_timeout(60000)&_pragma=synchronous(normal)"}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	s.catalogue = &catalogue{db, sync.OnceValues(func() (*sql.Stmt, error) { return db.Prepare(lastEditQuery) })}

	version, err := s.catalogue.version()
	if err == nil && version < len(migrations) {
		err = s.migrate()
	}
	switch {
	case err != nil:
		err = fault.New(fault.Platform, "cannot open the catalogue %s: %w", path, err).
			WithHint("if you may not write there, set ASSAY_HOME to another folder; if it is damaged, restore it or move the store aside")
	case version > len(migrations):
		err = fault.New(fault.Invalid, "the store %s has format version %d, and this Assay reads up to %d",
			s.Dir, version, len(migrations)).WithHint("upgrade Assay, or set ASSAY_HOME to another folder")
	}
	if err != nil {
		_ = db.Close()
	}
	return err
}

func (c *catalogue) version() (version int, err error) {
	var tables int
	if err := c.db.QueryRow(`SELECT count(*) FROM sqlite_schema`).Scan(&tables); err != nil || tables == 0 {
		return 0, err
	}
	return version, c.db.QueryRow(`SELECT version FROM store_format`).Scan(&version)
}

func (s *Store) migrate() error {
	// Switching to WAL does not wait for other connections, so it needs a lock of its own.
	unlock, err := s.lock(context.Background(), "migration", nil)
	if err != nil {
		return err
	}
	defer unlock()
	version, err := s.catalogue.version()
	if err != nil || version >= len(migrations) {
		return err
	}
	if _, err := s.catalogue.db.Exec(`PRAGMA journal_mode = wal`); err != nil {
		return err
	}
	if version == 0 && filepath.Base(s.Dir) == FolderName {
		if err := os.WriteFile(filepath.Join(s.Dir, ".gitignore"), []byte("*\n"), 0o600); err != nil {
			return err
		}
	}
	return s.catalogue.transact(func(tx *sql.Tx) error {
		for _, migration := range migrations[version:] {
			if _, err := tx.Exec(migration); err != nil {
				return err
			}
		}
		_, err := tx.Exec(`UPDATE store_format SET version = $1`, len(migrations))
		return err
	})
}

func (c *catalogue) transact(work func(*sql.Tx) error) error {
	tx, err := c.db.Begin()
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback()
		return err
	}
	return tx.Commit()
}

func (c *catalogue) exec(statement string, args ...any) error {
	_, err := c.db.Exec(statement, args...)
	return err
}

func (c *catalogue) close() error { return c.db.Close() }

type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

// selectAll reads every row of a query. fields says where a row's columns go.
func selectAll[T any](from querier, fields func(*T) []any, query string, args ...any) (all []T, err error) {
	rows, err := from.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		var one T
		err = rows.Scan(fields(&one)...)
		all = append(all, one)
	}
	return all, errors.Join(err, rows.Err())
}

func only[T any](value *T) []any { return []any{value} }
