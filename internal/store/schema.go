package store

import (
	"context"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"assay/internal/fault"
	"assay/internal/postgres"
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
	created    BIGINT NOT NULL,
	serial     BIGINT NOT NULL, -- rises with each commit to its shelf
	sum        TEXT NOT NULL,   -- in a shared store, the file's SHA-256
	blobs      BYTEA            -- in a shared store, the digests of the values that are in blobs
);
CREATE INDEX segments_by_recipe ON segments (space, recipe, serial);
CREATE TABLE shelves (
	space  TEXT NOT NULL,
	recipe TEXT NOT NULL,
	origin TEXT NOT NULL,
	serial BIGINT NOT NULL,
	PRIMARY KEY (space, recipe, origin)
);
CREATE TABLE blobs ( -- of a shared store
	space   TEXT NOT NULL,
	digest  TEXT NOT NULL,
	name    TEXT NOT NULL,
	bytes   BIGINT NOT NULL,
	sum     TEXT NOT NULL,
	touched BIGINT NOT NULL,
	PRIMARY KEY (space, digest)
);
CREATE TABLE leases ( -- of a shared store
	name    TEXT PRIMARY KEY,
	token   TEXT NOT NULL,
	machine TEXT NOT NULL,
	text    TEXT NOT NULL,
	expires BIGINT NOT NULL
);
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
`, `
-- From here on, segments also leave out what follows from their other columns.
ALTER TABLE edits ADD COLUMN compressed BOOLEAN NOT NULL DEFAULT FALSE;
`}

// spaceTables are those whose rows belong to a space.
var spaceTables = []string{"segments", "shelves", "blobs", "recipes", "notes", "documents", "edits", "runs"}

func (s *Store) openCatalogue() error {
	path := filepath.Join(s.Dir, "catalogue.db")
	address := url.URL{Scheme: "file", Path: path, RawQuery: "_txlock=immediate" +
		"&_pragma=busy_timeout(60000)&_pragma=synchronous(normal)"}
	db, err := openSQLite(address.String())
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	s.catalogue = &catalogue{db: db, lastEdit: sync.OnceValues(func() (*sql.Stmt, error) { return db.Prepare(lastEditQuery) })}

	version, err := s.catalogue.version(s.catalogue)
	if err == nil && version < len(migrations) {
		err = s.migrate()
	}
	switch {
	case err != nil:
		err = fault.New(fault.Platform, "cannot open the catalogue %s: %w", path, err).
			WithHint("if you may not write there, set ASSAY_HOME to another folder; if it is damaged, restore it or move the store aside")
	case version > len(migrations):
		err = tooNew(s.Dir, version).WithHint("upgrade Assay, or set ASSAY_HOME to another folder")
	}
	if err != nil {
		_ = db.Close()
	}
	return err
}

func tooNew(where string, version int) *fault.Error {
	return fault.New(fault.Invalid, "the store %s has format version %d, and this Assay reads up to %d", where, version, len(migrations))
}

func (c *catalogue) version(from querier) (int, error) {
	count := `SELECT count(*) FROM sqlite_schema`
	if c.postgres {
		count = `SELECT count(*) FROM pg_tables WHERE schemaname = '` + postgresSchema + `'`
	}
	found, err := selectAll(from, only[int], count)
	if err == nil && found[0] > 0 {
		found, err = selectAll(from, only[int], `SELECT max(version) FROM store_format`)
	}
	if err != nil {
		return 0, err
	}
	return found[0], nil
}

func (s *Store) migrate() error {
	// Switching to WAL does not wait for other connections, so it needs a lock of its own.
	unlock, err := s.lock(context.Background(), "migration", nil)
	if err != nil {
		return err
	}
	defer unlock()
	version, err := s.catalogue.version(s.catalogue)
	if err != nil || version >= len(migrations) {
		return err
	}
	if err := s.catalogue.exec(`PRAGMA journal_mode = wal`); err != nil {
		return err
	}
	if version == 0 && filepath.Base(s.Dir) == FolderName {
		if err := os.WriteFile(filepath.Join(s.Dir, ".gitignore"), []byte("*\n"), 0o600); err != nil {
			return err
		}
	}
	return s.catalogue.transact(func(tx session) error { return migrateFrom(tx, version) })
}

func migrateFrom(tx session, version int) error {
	for _, migration := range migrations[version:] {
		if err := tx.exec(migration); err != nil {
			return err
		}
	}
	return tx.exec(`UPDATE store_format SET version = $1`, len(migrations))
}

const (
	postgresSchema = "assay_store"
	// Commits to one shelf take turns, so more would only wait.
	mostConnections = 8
)

func openPostgres(ctx context.Context, address string) (*catalogue, error) {
	// A machine that is cut off in mid-commit must not keep its shelf locked.
	db, err := postgres.Open(ctx, address, map[string]string{"search_path": postgresSchema, "idle_in_transaction_session_timeout": "20s"})
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(mostConnections)
	db.SetMaxIdleConns(mostConnections)
	c := &catalogue{db: db, postgres: true, ctx: ctx}
	err = c.transact(func(tx session) error {
		if err := tx.exec(`SELECT pg_advisory_xact_lock(100)`); err != nil {
			return err
		}
		switch version, err := c.version(tx); {
		case err != nil || version == len(migrations):
			return err
		case version > len(migrations):
			return tooNew("in "+postgres.Redact(address), version).WithHint("upgrade Assay")
		default:
			if err := tx.exec(`CREATE SCHEMA IF NOT EXISTS ` + postgresSchema); err != nil {
				return err
			}
			return migrateFrom(tx, version)
		}
	})
	if err != nil {
		_ = db.Close()
		return nil, err
	}
	return c, nil
}
