package platform

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"assay/internal/fault"
	"assay/internal/platform/database"
	"assay/internal/platform/records"
)

// Backup copies all that is precious to a new folder, while the server runs. The records go first: a
// database's files are whole before a record names them, and never change.
func (p *Platform) Backup(ctx context.Context, to string) error {
	return fill(to, func(draft string) error {
		if err := p.DB.CopyTo(ctx, filepath.Join(draft, recordsFile)); err != nil {
			return err
		}
		return copyDatabases(ctx, p.Dir, draft)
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
		return copyDatabases(ctx, backup, draft)
	})
}

// fill makes a folder appear whole, where there is none or an empty one.
func fill(folder string, write func(draft string) error) error {
	if entries, _ := os.ReadDir(folder); len(entries) > 0 {
		return fault.New(fault.Invalid, "%s is not empty", folder).WithHint("name a new folder")
	}
	draft, err := os.MkdirTemp(filepath.Dir(filepath.Clean(folder)), ".partial")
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
func copyDatabases(ctx context.Context, from, to string) (err error) {
	db, err := records.Open(ctx, filepath.Join(to, recordsFile))
	if err != nil {
		return err
	}
	if err := databasesIn(from, db).CheckWhole(ctx); err != nil {
		return errors.Join(err, db.Close())
	}
	type installation struct{ Folder string }
	all, err := records.All(ctx, db, func(i *installation) []any { return []any{records.JSON(i)} }, `SELECT installation FROM databases`)
	err = errors.Join(err, db.Close())
	for i := 0; i < len(all) && err == nil; i++ {
		err = fs.WalkDir(os.DirFS(from), databasesFolder+"/"+all[i].Folder, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			return database.CopyFile(filepath.Join(from, path), filepath.Join(to, path))
		})
	}
	return err
}
