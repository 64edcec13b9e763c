package bucket

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
)

// A folder is storage on a file system. It takes no locks and never changes a file, so a network file
// system need only rename within a folder atomically.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

// mounted keeps work out of a bare mount point, where it would seem to succeed.
func (f folder) mounted() error {
	_, err := os.Stat(f.path(markName))
	if errors.Is(err, fs.ErrNotExist) {
		return errUnmarked
	}
	return judged(err)
}

func (f folder) exists() error {
	if _, err := os.ReadDir(string(f)); err != nil {
		return lasting{err}
	}
	return nil
}

func judged(err error) error {
	for _, kind := range []error{fs.ErrPermission, syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS, syscall.ENOTDIR} {
		if errors.Is(err, kind) {
			return lasting{err}
		}
	}
	return err
}

// draftIn begins a file, in a folder that another may remove for being empty just as it is made.
func draftIn(dir string) (draft *os.File, err error) {
	for range 100 {
		if err = os.MkdirAll(dir, 0o700); err == nil {
			draft, err = os.CreateTemp(dir, "*.partial")
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	return draft, err
}

func (f folder) put(_ context.Context, name string, content *io.SectionReader) error {
	path, ready := f.path(name), f.mounted
	if name == markName {
		ready = f.exists
	}
	if err := ready(); err != nil {
		return err
	}
	draft, err := draftIn(filepath.Dir(path))
	if err != nil {
		return judged(err)
	}
	_, err = io.Copy(draft, content)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
		return judged(err)
	}
	if parent, err := os.Open(filepath.Dir(path)); err == nil {
		_, _ = parent.Sync(), parent.Close() // not every network file system can
	}
	return nil
}

func (f folder) get(_ context.Context, name string, into io.Writer) error {
	file, err := os.Open(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		// NFS remembers for a while that a name was absent. To open its folder makes it ask again.
		if parent, unopened := os.Open(filepath.Dir(f.path(name))); unopened == nil {
			_ = parent.Close()
			file, err = os.Open(f.path(name))
		}
	}
	if err != nil {
		return judged(err)
	}
	defer file.Close()
	_, err = io.Copy(into, file)
	return err
}

func (f folder) remove(_ context.Context, name string) error {
	err := os.Remove(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return f.mounted()
	}
	// Empty folders go, as in S3.
	for above := path.Dir(name); err == nil && above != "." && os.Remove(f.path(above)) == nil; {
		above = path.Dir(above)
	}
	return judged(err)
}

func (f folder) folders(_ context.Context, in string) (names []string, _ error) {
	entries, err := os.ReadDir(f.path(in))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, f.mounted()
	}
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, judged(err)
}

func (f folder) list(_ context.Context, below string) (objects []Object, _ error) {
	err := fs.WalkDir(os.DirFS(string(f)), below, func(name string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil && !entry.IsDir() {
			if info, err = entry.Info(); err == nil {
				objects = append(objects, Object{name, info.ModTime()})
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return f.mounted()
		}
		return err
	})
	return objects, judged(err)
}
