package database

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"assay/internal/bucket"
	"assay/internal/digest"
	"assay/internal/fault"
	"assay/internal/platform/records"
)

// A server keeps the databases that it installed in Folder. Those that it has fetched lie beside that, and are cache.
func (d *Databases) keptPath(folder string) string { return filepath.Join(d.Folder, folder) }

func (d *Databases) fetchedPath(folder string) string {
	return filepath.Join(filepath.Dir(d.Folder), "fetched", folder)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (d *Databases) keeps(folder string) bool { return exists(d.keptPath(folder)) }

// reaches reports whether this server has a database's files, or can fetch them.
func (d *Databases) reaches(p *placed) bool {
	return d.keeps(p.Folder) || d.Storage != nil && p.allowed() && (p.copied || exists(d.fetchedPath(p.Folder)))
}

// Use makes sure that the database's files are on this server, until release is called.
func (i *Installed) Use(ctx context.Context) (release func(), err error) {
	d := i.databases
	if !i.elsewhereKept {
		return func() {}, nil
	} else if d.Storage == nil {
		return nil, i.outOfReach(ctx)
	}
	path := d.fetchedPath(i.Folder)
	if release, err = lockPath(ctx, path+usedSuffix, shared); err != nil {
		return nil, err
	}
	switch p, unread := d.placing(ctx, i.ID); {
	case unread != nil:
		err = unread
	case !d.reaches(p):
		err = i.outOfReach(ctx)
	case !exists(path):
		err = d.fetchOnce(ctx, p)
	}
	if err != nil {
		release()
		return nil, err
	}
	_ = os.Chtimes(path+usedSuffix, time.Now(), time.Now())
	return release, nil
}

func (i *Installed) outOfReach(ctx context.Context) error {
	holders, _ := i.databases.Holders(ctx)
	return fault.New(records.Conflict, "the server %s does not have the files of %s, which were last at %s", i.databases.Server, i.Object, strings.Join(holders[i.ID], ", ")).
		WithHint("ask there; other servers get a database only through shared storage, and a sequestered one only if its owner allows that")
}

func (d *Databases) fetchOnce(ctx context.Context, p *placed) error {
	path := d.fetchedPath(p.Folder)
	release, err := lockPath(ctx, path+".fetching", exclusive)
	if err != nil {
		return err
	}
	defer release()
	if exists(path) {
		return nil
	}
	draft := path + draftSuffix
	defer os.RemoveAll(draft)
	if err = cmp.Or(os.RemoveAll(draft), d.auditMove(ctx, p, "fetched from the shared storage")); err == nil {
		err = d.fetch(ctx, p, draft)
	}
	if err != nil {
		return err
	}
	syscall.Sync()
	return os.Rename(draft, path)
}

// fetch unpacks the storage's copy. It forgets a damaged one, so that the server which keeps the database sends another.
func (d *Databases) fetch(ctx context.Context, p *placed, to string) error {
	parts, err := records.One(ctx, d.DB, func(j *joiner) []any { return []any{&j.prefix, records.JSON(&j.sums)} },
		`SELECT prefix, parts FROM copies WHERE object = $1`, p.id)
	if err != nil {
		return err
	} else if parts == nil {
		return fault.New(records.Conflict, "the database %s is no longer in the shared storage", p)
	}
	parts.ctx, parts.storage = ctx, d.Storage.Bucket
	if err = unpack(parts, to); errors.Is(err, errDamaged) {
		d.Storage.Damaged(partName(parts.prefix, parts.next))
		return cmp.Or(d.DB.Exec(ctx, `DELETE FROM copies WHERE object = $1 AND prefix = $2`, p.id, parts.prefix),
			error(fault.New(records.Conflict, "the shared storage's copy of the database %s is damaged or gone", p).
				WithHint("try again soon: the server that installed it sends another, if it runs")))
	}
	return err
}

func unpack(from io.Reader, to string) error {
	for archive := tar.NewReader(from); ; {
		header, err := archive.Next()
		switch {
		case err == io.EOF: // and not a broken connection's, which is wrapped
			return nil
		case err == nil && !filepath.IsLocal(header.Name):
			err = fmt.Errorf("%q is outside the database's folder", header.Name)
		case err == nil && header.Typeflag == tar.TypeReg:
			err = write(filepath.Join(to, header.Name), os.O_EXCL, func(file io.Writer) error {
				_, err := io.Copy(file, archive)
				return err
			})
		}
		if err != nil {
			return err
		}
	}
}

var errDamaged = errors.New("a part is not as it was sent")

// A joiner reads parts in order, and gives no byte of one before its digest matches.
type joiner struct {
	ctx     context.Context
	storage *bucket.Bucket
	prefix  string
	sums    []digest.Content
	next    int
	part    partBuffer
}

type partBuffer struct{ buffer bytes.Buffer }

func (b *partBuffer) Write(data []byte) (int, error) {
	if b.buffer.Len() > 2*partSize {
		return 0, errDamaged
	}
	return b.buffer.Write(data)
}

func (j *joiner) Read(into []byte) (int, error) {
	for part := &j.part.buffer; part.Len() == 0 && j.next < len(j.sums); j.next++ {
		err := j.storage.Get(j.ctx, partName(j.prefix, j.next), func() io.Writer { part.Reset(); return &j.part })
		if errors.Is(err, bucket.ErrGone) || err == nil && digest.Bytes(part.Bytes()) != j.sums[j.next] {
			err = errDamaged
		}
		if err != nil {
			part.Reset()
			return 0, err
		}
	}
	return j.part.buffer.Read(into)
}
