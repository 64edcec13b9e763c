package execute

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"assay/internal/digest"
	"assay/internal/platform/database"
	"assay/internal/runner"
	"assay/internal/sandbox"
	"assay/internal/store"
)

// A bench is one run's hold on the store, and its workers. Each run opens the store as another process
// would, so no mapping, spool or warm worker outlives it.
type bench struct {
	store   *store.Store
	options runner.Options

	mutex  sync.Mutex
	locals map[string]*runner.Local

	scratches []*store.Space
}

func (h *Host) openStore() (*store.Store, error) { return store.Open(filepath.Join(h.Dir, "store")) }

func (h *Host) options(folder func() (string, error), cores int) runner.Options {
	return runner.Options{Folder: folder, Hide: []string{h.Dir}, Cores: min(cores, runtime.GOMAXPROCS(0)), Sealed: true}
}

func (h *Host) newBench(cores int) (*bench, error) {
	opened, err := h.openStore()
	if err != nil {
		return nil, err
	}
	return &bench{store: opened, options: h.options(opened.WorkFolder, cores), locals: map[string]*runner.Local{}}, nil
}

// executor gives workers that no other name shares.
func (b *bench) executor(name string, share sandbox.Share) *runner.Local {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.locals[name] == nil {
		options := b.options
		options.Share = share
		b.locals[name] = runner.NewLocal(options)
	}
	return b.locals[name]
}

// scratch gives a space that goes with the bench.
func (b *bench) scratch() *store.Space {
	b.scratches = append(b.scratches, b.store.Scratch())
	return b.scratches[len(b.scratches)-1]
}

func (b *bench) stopWorkers() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, local := range b.locals {
		local.Close()
	}
	clear(b.locals)
}

func (b *bench) close() {
	b.stopWorkers()
	for _, space := range b.scratches {
		_ = space.Drop()
	}
	_ = b.store.Close() // what it leaves is only wasted space, which the next run clears
}

const sharedPrefix = "shared-"

// The cache spaces. Whatever derives from a sequestered database is in a space with its name.
func dataSpace(db *database.Installed) string   { return "data-" + db.ID }
func sharedSpace(db *database.Installed) string { return sharedPrefix + db.ID }

func userSpace(user string, db *database.Installed) string {
	name := "user-" + digest.Bytes([]byte(user)).String()[:24] // some file systems ignore case
	if db != nil && !db.Open {
		return name + "-" + db.ID
	}
	return name
}

func (h *Host) withStore(use func(*store.Store) error) error {
	opened, err := h.openStore()
	if err != nil {
		return err
	}
	return errors.Join(use(opened), opened.Close())
}

func eachSpace(s *store.Store, use func(*store.Space) error) (err error) {
	spaces, _ := os.ReadDir(filepath.Join(s.Dir, "spaces"))
	for i := 0; i < len(spaces) && err == nil; i++ {
		err = use(s.Space(spaces[i].Name()))
	}
	return err
}

func (h *Host) eachSpace(use func(*store.Space) error) error {
	return h.withStore(func(s *store.Store) error { return eachSpace(s, use) })
}

// Collect removes cached values from every space, and gives their size. It spares what running work uses.
func (h *Host) Collect(ctx context.Context, olderThan time.Duration) (freed int64, _ error) {
	err := h.eachSpace(func(space *store.Space) error {
		removed, err := space.Collect(ctx, store.Collection{OlderThan: &olderThan})
		for _, each := range removed {
			freed += each.Bytes
		}
		return errors.Join(err, h.refund(ctx, space.Name, removed))
	})
	return freed, err
}

// Tidy removes what a killed server left. No run may be under way.
func (h *Host) Tidy() error {
	var jobFolders []string
	err := h.eachSpace(func(space *store.Space) error {
		if strings.HasPrefix(space.Name, "scratch-") {
			return space.Drop()
		}
		jobFolders = append(jobFolders, space.JobFolder())
		return nil
	})
	return errors.Join(err, h.removeCode(jobFolders))
}
