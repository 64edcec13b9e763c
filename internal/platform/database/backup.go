package database

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"assay/internal/fault"
	"assay/internal/platform/records"
)

// CheckWhole refuses a server's folder that lacks an installed database.
func (d *Databases) CheckWhole(ctx context.Context) error {
	all, err := d.placings(ctx, "")
	for _, p := range all {
		if !d.keeps(p.Folder) && (d.Storage == nil || !p.allowed() || !p.copied) {
			return fault.New(records.Conflict, "this server lacks the files of the database %s", p).
				WithHint("copy the folder %s from a server that holds it", filepath.Join(filepath.Base(d.Folder), p.Folder))
		}
	}
	return err
}

// CopyTo copies every installed database into a folder: from this server's, or else from the shared storage.
func (d *Databases) CopyTo(ctx context.Context, to string) error {
	if err := d.CheckWhole(ctx); err != nil {
		return err
	}
	all, err := d.placings(ctx, "")
	for i := 0; i < len(all) && err == nil; i++ {
		if !d.keeps(all[i].Folder) {
			err = d.fetch(ctx, all[i], filepath.Join(to, all[i].Folder))
			continue
		}
		err = fs.WalkDir(os.DirFS(d.Folder), all[i].Folder, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			return CopyFile(filepath.Join(d.Folder, path), filepath.Join(to, path))
		})
	}
	return err
}
