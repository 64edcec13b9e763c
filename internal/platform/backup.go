package platform

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"assay/internal/fault"
	"assay/internal/platform/database"
	"assay/internal/platform/records"
	"assay/internal/store"
)

// Backup copies all that is precious to a new folder, while the server runs. The records go first: a
// database's files are whole before a record names them, and never change.
func (p *Platform) Backup(ctx context.Context, to string) error {
	return fill(to, func(draft string) error {
		if err := p.DB.CopyTo(ctx, filepath.Join(draft, recordsFile)); err != nil {
			return err
		}
		return copyDatabases(ctx, p.Dir, draft, p.Databases.Storage)
	})
}

// Restore makes a new installation on SQLite from a backup. Runs that had not ended start again.
func Restore(ctx context.Context, backup, dir string) error {
	if _, err := os.Stat(filepath.Join(backup, recordsFile)); err != nil {
		return fault.New(fault.Invalid, "%s is not a backup", backup).WithHint("name a folder that `assay admin backup` made")
	}
	return fill(dir, func(draft string) error {
		if err := database.CopyFile(filepath.Join(backup, recordsFile), filepath.Join(draft, recordsFile)); err != nil {
			return err
		}
		return copyDatabases(ctx, backup, draft, nil)
	})
}

// fill makes a folder appear whole, where there is none or an empty one.
func fill(folder string, write func(draft string) error) error {
	if entries, _ := os.ReadDir(folder); len(entries) > 0 {
		return fault.New(fault.Invalid, "%s is not empty", folder).WithHint("name a new folder")
	}
	draft, err := filepath.Abs(folder) // SQLite's address needs a whole path
	if err == nil {
		draft, err = os.MkdirTemp(filepath.Dir(draft), ".partial")
	}
	if err != nil {
		return fault.New(fault.Invalid, "cannot write beside %s: %w", folder, err)
	}
	defer os.RemoveAll(draft)
	if err := write(draft); err != nil {
		return err
	}
	syscall.Sync()
	return syscall.Rename(draft, folder) // os.Rename refuses an empty folder
}

// copyDatabases copies those that the records in the target name.
func copyDatabases(ctx context.Context, from, to string, storage *store.Shared) error {
	db, err := records.Open(ctx, filepath.Join(to, recordsFile))
	if err != nil {
		return err
	}
	databases := databasesIn(from, db)
	databases.Storage = storage
	return errors.Join(databases.CopyTo(ctx, filepath.Join(to, databasesFolder)), db.Close())
}
