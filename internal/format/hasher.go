package format

import (
	"crypto/sha256"

	"assay/internal/digest"
)

// Hasher digests values of one type. It serves one goroutine.
type Hasher struct{ buffer []byte }

// NewHasher makes a hasher for t. An opaque value names its classes without holding their code,
// so when t holds one, the digests also cover producer, the recipe that made the values.
func NewHasher(t *Type, producer digest.Recipe) *Hasher {
	prefix := digest.Of("value", t.String())
	if t.Holds(Opaque) {
		prefix = digest.Of("value", t.String(), string(producer[:]))
	}
	return &Hasher{append(make([]byte, 0, 1024), prefix[:]...)}
}

// Sum is the digest of the value with this row.
func (h *Hasher) Sum(row []byte) digest.Content {
	if len(row) <= cap(h.buffer)-digest.Size {
		return sha256.Sum256(append(h.buffer, row...))
	}
	hash := sha256.New()
	hash.Write(h.buffer)
	hash.Write(row)
	return digest.Content(hash.Sum(nil))
}
