package store

import (
	"slices"

	"assay/internal/digest"
	"assay/internal/format"
)

// A draft is a segment being filled in memory.
type draft struct {
	columns
	filler    []byte
	scratch   []byte
	size      int
	blobBytes int64
	prefix    string // of the segment's name
}

func newDraft(t *format.Type) *draft {
	d := &draft{columns: columns{valueType: t}, filler: format.Placeholder(t)}
	if len(d.filler) < blobThreshold {
		d.values = format.NewColumn(t, format.Narrow)
	}
	return d
}

func (d *draft) reset() {
	d.digests, d.blobs, d.keys, d.size, d.blobBytes = d.digests[:0], d.blobs[:0], d.keys[:0], 0, 0
	if d.values != nil {
		d.values.Reset()
	}
}

// add takes a nil row for a value that is in a blob, and a nil key for one that has none.
func (d *draft) add(key *digest.Key, content *digest.Content, row []byte) {
	if d.length() == cap(d.blobs) {
		more := max(d.length(), 16)
		d.blobs, d.digests = slices.Grow(d.blobs, more), slices.Grow(d.digests, more*digest.Size)
		if key != nil {
			d.keys = slices.Grow(d.keys, more*digest.Size)
		}
	}
	if key != nil {
		d.keys = append(d.keys, key[:]...)
	}
	d.digests = append(d.digests, content[:]...)
	if row == nil {
		d.blobs, row = append(d.blobs, 1), d.filler
	} else {
		d.blobs = append(d.blobs, 0)
	}
	if d.size += 2*digest.Size + 9; d.values != nil {
		d.values.Append(row)
		d.size += len(row)
	}
}

func (d *draft) copy(from *columns, row uint32, blobSize int64) {
	var key *digest.Key
	if len(from.keys) > 0 {
		key = from.key(row)
	}
	if d.blobBytes += blobSize; from.blobs[row] != 0 {
		d.add(key, from.digest(row), nil)
		return
	}
	d.scratch = from.values.AppendRow(d.scratch[:0], int(row))
	d.add(key, from.digest(row), d.scratch)
}

// write puts the draft's file in place, and describes it for the catalogue.
func (d *draft) write(space *Space) (entry, error) {
	if d.blobBytes > 0 {
		if err := space.store.medium.syncBlobs(space); err != nil {
			return entry{}, err
		}
	}
	d.index = sortedIndex(len(d.keys)/digest.Size, func(i int) *digest.Key { return d.key(uint32(i)) })
	written, err := space.store.medium.putSegment(space, d.prefix, d.writeTo)
	written.items, written.blobBytes = d.length(), d.blobBytes
	if d.blobBytes > 0 && space.store.IsShared() { // so that collection need fetch no segment
		for row := range uint32(d.length()) {
			if d.blobs[row] != 0 {
				written.blobs = append(written.blobs, d.digest(row)[:]...)
			}
		}
	}
	return written, err
}
