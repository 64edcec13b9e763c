package store

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"assay/internal/digest"
)

// DefaultAge is how long unused values stay when a collection names neither an age nor a size.
const DefaultAge = 30 * 24 * time.Hour

// A file that no segment names may be about to be committed, if it is this young and work is under way.
const graceTime = time.Hour

// A file's time may lag the clock by this much.
const fileClockStep = 20 * time.Millisecond

// Collection says which derived values to remove. Nil means no such bound.
type Collection struct {
	OlderThan *time.Duration // since they were last used
	MaxBytes  *int64         // the least recently used go until the rest fit
	DryRun    bool
}

// Collect removes values that can be computed again, and gives what it removed or would remove.
// It spares those that running work holds, and those marked to be kept.
func (s *Space) Collect(ctx context.Context, c Collection) ([]Usage, error) {
	if c.OlderThan == nil && c.MaxBytes == nil {
		c.OlderThan = new(DefaultAge)
	}
	removed, held, err := s.removeChosen(c.DryRun, func(u Usage, left int64) bool {
		// A use is recorded up to useResolution late, so only an age of 0 may ignore that margin.
		old := c.OlderThan != nil && (*c.OlderThan == 0 || time.Since(u.Used) > *c.OlderThan+useResolution*time.Microsecond)
		return old || c.MaxBytes != nil && left > *c.MaxBytes
	})
	if c.DryRun || err != nil {
		return removed, err
	}
	return removed, errors.Join(s.sweep(ctx), s.forgetOld(c, held))
}

// removeChosen asks about all that is neither kept nor held, the least recently used first, with the bytes that are left.
func (s *Space) removeChosen(dryRun bool, chosen func(u Usage, left int64) bool) (removed []Usage, held map[string]map[string]bool, _ error) {
	usage, err := s.Usage()
	if err == nil {
		held, err = s.store.held()
	}
	var left int64
	for _, u := range usage {
		left += u.Bytes
	}
	for i := 0; i < len(usage) && err == nil; i++ {
		if u := usage[i]; !u.Kept && !held[s.Name][u.Recipe] && chosen(u, left) {
			if removed, left = append(removed, u), left-u.Bytes; !dryRun {
				err = s.remove(u)
			}
		}
	}
	return removed, held, err
}

func (s *Space) remove(u Usage) error {
	names, err := selectAll(s.store.catalogue, only[string], `DELETE FROM segments WHERE space = $1 AND recipe = $2 AND origin = $3
		RETURNING name`, s.Name, u.Recipe, u.Origin)
	if err == nil {
		s.store.medium.removeSegments(s, names...)
	}
	return err
}

func (s *Space) entries() ([]entry, error) {
	return selectAll(s.store.catalogue, (*entry).fields, `SELECT `+entryColumns+` FROM segments WHERE space = $1`, s.Name)
}

// sweep removes the files that the catalogue does not lead to.
func (s *Space) sweep(ctx context.Context) error {
	unlock, err := s.LockJournal(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return s.store.medium.sweep(ctx, s)
}

func (disk) sweep(_ context.Context, s *Space) error {
	spareFrom := time.Now()
	time.Sleep(fileClockStep) // so that work which holds nothing yet can only write younger files
	if held, err := s.store.held(); err != nil {
		return err
	} else if held[s.Name] != nil {
		spareFrom = spareFrom.Add(-graceTime)
	}
	named, err := s.namedFiles()
	if err != nil {
		return err
	}
	for _, folder := range []string{"segments", "blobs"} {
		removeWhere(filepath.Join(s.dir, folder), spareFrom, func(name string) bool {
			return !named[strings.TrimSuffix(name, damagedSuffix)] && !strings.HasPrefix(name, keptPrefix)
		})
	}
	return nil
}

// namedFiles lists the segments of the catalogue, and their blobs.
func (s *Space) namedFiles() (map[string]bool, error) {
	entries, err := s.entries()
	named := map[string]bool{}
	for i := 0; i < len(entries) && err == nil; i++ {
		if named[filepath.Base(s.segmentPath(entries[i].name))] = true; entries[i].blobBytes == 0 {
			continue
		}
		err = s.inspect(entries[i].name, func(segment *segment) error {
			for _, content := range segment.eachBlob {
				named[content.String()] = true
			}
			return nil
		})
		if errors.Is(err, ErrLost) { // perhaps merged into one that is not in this list
			return s.namedFiles()
		} else if err != nil && entries[i].origin == Manual {
			// It may yet be restored from a backup, and any older blob may be one of its own.
			err = nil
			for _, name := range olderThan(s.blobFolder(), time.UnixMicro(entries[i].created)) {
				named[name] = true
			}
		}
	}
	return named, err
}

// inspect reads a segment afresh from the disk, and lets it go again.
func (s *Space) inspect(name string, use func(*segment) error) error {
	fresh := &segment{space: s, name: name}
	defer fresh.unmap()
	if err := fresh.open(); err != nil {
		return err
	}
	return use(fresh)
}

// olderThan lists a folder's entries that were last changed before a time.
func olderThan(folder string, before time.Time) (names []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.ModTime().Before(before) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func removeWhere(folder string, before time.Time, chosen func(name string) bool) {
	for _, name := range olderThan(folder, before) {
		if chosen(name) {
			_ = os.RemoveAll(filepath.Join(folder, name)) // the next collection tries again
		}
	}
}

// Pin spares a note from collection, until it is next written.
func (s *Space) Pin(key digest.Key) error {
	return s.store.catalogue.exec(`UPDATE notes SET written = $1 WHERE space = $2 AND key = $3`, int64(math.MaxInt64), s.Name, key.String())
}

// forgetOld removes old notes, checkpoints and jobs, and the scratch spaces of killed runs.
func (s *Space) forgetOld(c Collection, held map[string]map[string]bool) error {
	err := s.store.catalogue.exec(`DELETE FROM notes WHERE space = $1 AND written < $2`, s.Name, now()-DefaultAge.Microseconds())
	if err == nil && held[s.Name] == nil && c.OlderThan != nil {
		err = s.store.medium.removeUnfinished(s, time.Now().Add(-*c.OlderThan))
	}
	if err != nil || s.store.IsShared() { // the rest is the local store's
		return err
	}
	s.store.removeOrphans()
	spaces, _ := os.ReadDir(filepath.Dir(s.dir))
	for _, entry := range spaces {
		info, err := entry.Info()
		if err == nil && strings.HasPrefix(entry.Name(), scratchPrefix) && held[entry.Name()] == nil && time.Since(info.ModTime()) > graceTime {
			if err := s.store.Space(entry.Name()).Drop(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Discard is Collect for the values of some recipes, whatever their age.
func (s *Space) Discard(ctx context.Context, recipes []string) ([]Usage, error) {
	removed, _, err := s.removeChosen(false, func(u Usage, _ int64) bool { return slices.Contains(recipes, u.Recipe) })
	if err != nil {
		return nil, err
	}
	return removed, s.sweep(ctx)
}
