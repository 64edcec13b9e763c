package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"assay/internal/bucket"
	"assay/internal/postgres"
)

// Sharing says where the parts of a shared store lie.
type Sharing struct {
	Bucket    *bucket.Bucket
	Catalogue string // a PostgreSQL address, or the folder of a SQLite file if one machine has the store
	Cache     string // a folder on this machine
	MostCache int64  // bytes
	Machine   string // a name that no other has
	// Damaged, if set, hears of each object that is gone from the bucket or not as it was written.
	Damaged func(object string)
}

// Shared is this process's connection to a store that several machines use. Its files lie in a bucket:
// upload, then commit, and no name is used twice. The catalogue has each file's SHA-256, which is checked on
// every fetch. Files are mapped from a cache.
//
// Its locks and holds are leases, and they only save work. One who loses them, by being cut off for a while,
// may compute a value that another has committed first, or find a value collected and compute it again.
type Shared struct {
	Sharing
	catalogue *catalogue
	cache     *cache
}

// OpenShared opens the catalogue, and creates it if there is none. It asks the bucket nothing.
func OpenShared(ctx context.Context, sharing Sharing) (*Shared, error) {
	c, err := openEither(ctx, sharing.Catalogue)
	if err != nil {
		return nil, err
	}
	return &Shared{sharing, c, newCache(sharing.Cache, sharing.MostCache)}, nil
}

func openEither(ctx context.Context, where string) (*catalogue, error) {
	if postgres.IsURL(where) {
		return openPostgres(ctx, where)
	}
	folder, err := Open(where)
	if err != nil {
		return nil, err
	}
	return folder.catalogue, nil
}

// Close ends the connection.
func (sh *Shared) Close() error { return sh.catalogue.close() }

// Open gives the store for one piece of work, which waits for the bucket and the catalogue with the patience
// of ctx. Scratch spaces, checkpoints and temporary files go to local, which must stay open for as long.
func (sh *Shared) Open(ctx context.Context, local *Store) *Store {
	c := sh.catalogue.until(ctx)
	return &Store{Dir: local.Dir, catalogue: c, medium: &remote{sh, c, ctx}, local: local, spaces: map[string]*Space{}}
}

// Tidy removes what this machine left when it was killed, and fits the cache to its bound.
func (sh *Shared) Tidy(ctx context.Context) error {
	sh.cache.fit()
	return errors.Join(os.RemoveAll(sh.cache.drafts()), sh.catalogue.until(ctx).exec(`DELETE FROM leases WHERE machine = $1`, sh.Machine))
}

// Uncached gives the same connection with no cache, so that what is read is the bucket's.
func (sh *Shared) Uncached() *Shared {
	return &Shared{sh.Sharing, sh.catalogue, newCache(filepath.Join(sh.cache.drafts(), "none"), 0)}
}

// Uncache removes this machine's copies of the chosen spaces' files.
func (sh *Shared) Uncache(chosen func(space string) bool) {
	folders, _ := os.ReadDir(filepath.Join(sh.Cache, "spaces"))
	for _, folder := range folders {
		if chosen(folder.Name()) {
			sh.cache.forgetBelow("spaces/" + folder.Name())
		}
	}
}
