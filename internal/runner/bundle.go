package runner

import (
	"io/fs"
	"os"
	"path/filepath"

	"assay/internal/digest"
)

// bundleDigest identifies an SDK that the binary carries.
func bundleDigest(m *memo, name string, files fs.FS) string {
	text, _ := once(m, "digest "+name, func() (string, error) {
		var parts []string
		err := fs.WalkDir(files, ".", func(path string, _ fs.DirEntry, err error) error {
			content, _ := fs.ReadFile(files, path) // a folder has none
			parts = append(parts, path, string(content))
			return err
		})
		return digest.Content(digest.Of(parts...)).String()[:16], err
	})
	return text
}

// unpack puts an SDK on disk: in the user's cache, where its compiled form lasts, or else among
// the workers' files.
func (l *Local) unpack(name string, files fs.FS) (string, error) {
	if cache, err := os.UserCacheDir(); err == nil {
		folder := filepath.Join(cache, "assay", name+"-"+bundleDigest(&l.once, name, files))
		if _, err := os.Stat(folder); err == nil || publish(folder, files) == nil {
			return folder, nil
		}
	}
	folder, err := l.newFolder(name)
	if err != nil {
		return "", err
	}
	return folder, os.CopyFS(folder, files)
}

// publish makes folder appear whole.
func publish(folder string, files fs.FS) error {
	if err := os.MkdirAll(filepath.Dir(folder), 0o700); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(folder), "partial")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if err := os.CopyFS(draft, files); err != nil {
		return err
	}
	return os.Rename(draft, folder)
}
