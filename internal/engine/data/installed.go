package data

import (
	"sync"

	"assay/internal/digest"
	"assay/internal/engine/compute"
	"assay/internal/format"
	"assay/internal/store"
)

// An Installed source is a copy whose files nothing changes. So their digests are remembered, and neither an
// unchanged run nor a look at a few items has to ask the disk about them all.
type Installed interface{ Installed() }

func (db *Database) installedColumn(name string, column fileColumn, all func() (*Files, error)) Column {
	some := sync.OnceValues(func() (compute.Values, error) {
		digests, err := remembered(db, db.key("digests of files", name), func() ([]byte, error) {
			files, err := all()
			if err != nil {
				return nil, err
			}
			return []byte(contents(files.Files)), nil
		})()
		if err != nil {
			return nil, err
		}
		pathAt, _, err := db.paths(name)
		return &installedFiles{column.t, pathAt, digests}, err
	})
	column.digest = remembered(db, db.key("digest of all files", name), column.digest)
	column.values = func(positions []int32) (compute.Values, error) {
		const few = 256
		if positions == nil || len(positions) > few {
			return all()
		}
		return some()
	}
	return column
}

func remembered[T any](db *Database, key digest.Key, find func() (T, error)) func() (T, error) {
	return sync.OnceValues(func() (note T, _ error) {
		found, err := db.space.Recall(key, &note)
		if found || err != nil {
			return note, err
		} else if note, err = find(); err != nil {
			return note, err
		}
		return note, db.space.Remember(key, note)
	})
}

// installedFiles have no stamps, so each is digested again when it is read.
type installedFiles struct {
	t       *format.Type
	pathAt  func(int32) string
	digests []byte
}

func (f *installedFiles) only(position int32) *Files {
	return &Files{f.t, []store.File{{Path: f.pathAt(position), Content: digest.Content(f.digests[int(position)*digest.Size:])}}}
}

func (f *installedFiles) Has(position int32) (bool, error)   { return f.only(position).Has(0) }
func (f *installedFiles) Size(position int32) (int64, error) { return f.only(position).Size(0) }

func (f *installedFiles) Digest(position int32) (digest.Content, bool, error) {
	return f.only(position).Digest(0)
}

func (f *installedFiles) AppendRow(dst []byte, position int32) ([]byte, error) {
	return f.only(position).AppendRow(dst, 0)
}
