package engine

import (
	"assay/internal/dataset"
	"assay/internal/spec"
)

// Items opens a database's source without importing it, for a server to copy.
func (m *Moment) Items(db *spec.Database) (dataset.Source, error) {
	if db.View != nil {
		return m.view(db)
	}
	return dataset.Open(db)
}
