package data

import (
	"bytes"
	"sync"

	"assay/internal/dataset"
	"assay/internal/digest"
	"assay/internal/engine/compute"
	"assay/internal/fault"
	"assay/internal/format"
	"assay/internal/store"
)

// Files are values that stay in the user's files, and are decoded when a worker needs them.
type Files struct {
	Type  *format.Type
	Files []store.File // one without a path is no value
}

// Has implements compute.Values.
func (f *Files) Has(position int32) (bool, error) { return f.Files[position].Path != "", nil }

// Digest implements compute.Values.
func (f *Files) Digest(position int32) (digest.Content, bool, error) {
	file := &f.Files[position]
	return dataset.FileDigest(f.Type, file.Path, file.Content), file.Path != "", nil
}

// AppendRow implements compute.Values.
func (f *Files) AppendRow(dst []byte, position int32) ([]byte, error) {
	file := &f.Files[position]
	buffer := fileBuffers.Get().(*bytes.Buffer)
	defer fileBuffers.Put(buffer)
	if err := dataset.ReadFile(buffer, file.Path); err != nil {
		return nil, fault.New(fault.Failed, "cannot read the file: %w", err)
	}
	if err := file.Unchanged(); err != nil {
		return nil, err
	}
	return dataset.AppendFile(dst, f.Type, file.Path, buffer.Bytes())
}

var fileBuffers = sync.Pool{New: func() any { return &bytes.Buffer{} }}

// Identity is equal whenever all the values are.
func (f *Files) Identity() string {
	suffixes := make([]byte, 0, 5*len(f.Files))
	for i := range f.Files {
		suffixes = append(append(suffixes, format.Suffix(f.Files[i].Path)...), 0)
	}
	return digest.Content(digest.Of(f.Type.String(), string(suffixes), contents(f.Files))).String()
}

type fileColumn struct {
	files    func() (*Files, error)
	identity func() (string, error)
}

func (c fileColumn) Identity() (string, error) { return c.identity() }

func (c fileColumn) Values([]int32) (compute.Values, error) { return c.files() }

func (db *Database) fileColumn(field format.Field) Column {
	files := sync.OnceValues(func() (*Files, error) {
		if db.source == nil {
			return nil, ErrForgotten
		} else if db.fromPattern() && field.Name == dataset.FileColumn {
			return &Files{field.Type, db.Files}, nil
		}
		return db.namedFiles(field)
	})
	return fileColumn{files, sync.OnceValues(func() (string, error) {
		if db.fromPattern() && field.Name == dataset.FileColumn {
			return db.Identity + field.Name, nil
		}
		all, err := files()
		if err != nil {
			return "", err
		}
		return all.Identity(), nil
	})}
}

func (db *Database) namedFiles(field format.Field) (*Files, error) {
	column, err := db.load(field.Name)
	if err != nil {
		return nil, err
	}
	pathAt, err := Texts(column)
	if err != nil {
		return nil, err
	}
	paths := make([]string, len(column.Refs))
	for i := range paths {
		paths[i] = db.source.Resolve(pathAt(int32(i)))
	}
	files, err := db.space.HashFiles("column "+field.Name+" "+db.source.Resolve("."), paths)
	if err != nil {
		return nil, fault.New(fault.Invalid, "cannot read a file of the column %s: %w", field.Name, err).
			WithHint("a relative path starts from the table's folder")
	}
	return &Files{field.Type, files}, nil
}
