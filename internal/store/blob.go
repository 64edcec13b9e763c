package store

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"assay/internal/digest"
)

// A value from this size up is a blob: a file named by its digest that holds its row, then a checksum.
const blobThreshold = 256 << 10

const damagedSuffix = ".damaged"

func (s *Space) blobFolder() string { return filepath.Join(s.dir, "blobs") }

func (s *Space) blobPath(content *digest.Content) string {
	return filepath.Join(s.blobFolder(), content.String())
}

// startBlob gives nil for a blob that is already there. It trusts that one, unless the value could not
// be computed again.
func (s *Space) startBlob(content *digest.Content, row []byte, kept bool) (*partial, error) {
	path := s.blobPath(content)
	if info, err := os.Stat(path); err == nil && info.Size() == int64(len(row)+crc32.Size) && !kept {
		if now := time.Now(); os.Chtimes(path, now, now) == nil { // collection spares what is young
			return nil, nil
		}
	}
	return startFile(path, func(file *os.File) error {
		if _, err := file.Write(row); err != nil {
			return err
		}
		return binary.Write(file, binary.LittleEndian, crc32.Checksum(row, castagnoli()))
	})
}

// readBlob appends a blob's row to dst. It sets a damaged one aside, and gives ErrLost.
func (s *Space) readBlob(dst []byte, content *digest.Content) ([]byte, error) {
	file, err := os.Open(s.blobPath(content))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrLost
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	start, end := len(dst), len(dst)+int(info.Size())
	dst = slices.Grow(dst, end-start)[:end]
	if _, err := io.ReadFull(file, dst[start:]); err != nil {
		return nil, err
	}
	if end -= crc32.Size; end < start || crc32.Checksum(dst[start:end], castagnoli()) != binary.LittleEndian.Uint32(dst[end:]) {
		_ = os.Rename(file.Name(), file.Name()+damagedSuffix)
		return nil, ErrLost
	}
	return dst[:end], nil
}

// dropLostBlobs rewrites a segment without the values whose blobs are gone, and spares the others.
func (s *segment) dropLostBlobs() error {
	s.space.repairing.Lock()
	defer s.space.repairing.Unlock()
	kept := newDraft(s.valueType)
	for row := range uint32(s.length()) {
		if size := s.blobSize(row); s.blobs[row] == 0 || size > 0 {
			kept.copy(&s.columns, row, size)
		}
	}
	if kept.length() == s.length() {
		return nil
	}
	return s.space.replace([]*segment{s}, kept)
}

// blobSize is 0 for a value that has no blob, or has lost it.
func (s *segment) blobSize(row uint32) int64 {
	if s.blobs[row] == 0 {
		return 0
	}
	info, err := os.Stat(s.space.blobPath(s.digest(row)))
	if err != nil {
		return 0
	}
	return info.Size()
}
