package store

import (
	"context"
	"io"
	"os"
	"time"

	"assay/internal/digest"
)

// A medium is where a store's files lie, and how those who use it keep out of each other's way.
// It gives ErrLost only for a file that is surely gone or damaged, never for one that it cannot reach.
type medium interface {
	// putSegment makes a lasting file, and gives its name, size and sum.
	putSegment(s *Space, prefix string, write func(io.Writer) error) (entry, error)
	// useSegment and useBlob open a file for use, which gives ErrLost if it is not whole.
	useSegment(s *Space, name string, use func(*os.File) error) error
	useBlob(s *Space, content *digest.Content, use func(*os.File) error) error
	// removeSegments may fail unseen, since the sweep takes what is left.
	removeSegments(s *Space, names ...string)

	// startBlob is done with row when it returns. The blob lasts once finish, if not nil, has returned.
	startBlob(s *Space, content *digest.Content, row []byte, kept bool) (finish func() error, err error)
	// syncBlobs comes between finish and the segment that names the blobs.
	syncBlobs(s *Space) error
	// blobSize is 0 for a blob that is gone.
	blobSize(s *Space, content *digest.Content) (int64, error)

	// spaces names those that have files.
	spaces() ([]string, error)
	// sweep removes the files that the catalogue does not lead to.
	sweep(ctx context.Context, s *Space) error
	// removeUnfinished removes the checkpoints and jobs that were last changed before a time.
	removeUnfinished(s *Space, before time.Time) error
	// drop removes a space's files, and calls forget to remove it from the catalogue.
	drop(s *Space, forget func() error) error

	// tryLock gives nil when another holds the lock.
	tryLock(name string) (unlock func(), err error)
	// hold shows a text among holds, until release is called or this process ends.
	hold(text string) (release func(), err error)
	holds() ([]string, error)
}

// disk is the medium of a store that lies wholly in a folder.
type disk struct{ dir string }
