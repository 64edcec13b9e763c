package database

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"

	"assay/internal/digest"
)

// Contents digests the installed copy: each file's SHA-256 and path, as sha256sum prints them. That of a
// sequestered database could confirm a guess, so only its owner may learn it.
func (i *Installed) Contents() (digest.Content, error) {
	listing := sha256.New()
	err := fs.WalkDir(os.DirFS(i.path("")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := digest.File(i.path(name))
		fmt.Fprintf(listing, "%s  %s\n", content, name)
		return err
	})
	return digest.Content(listing.Sum(nil)), err
}
