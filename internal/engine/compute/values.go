package compute

import (
	"errors"
	"sync"

	"assay/internal/digest"
	"assay/internal/format"
	"assay/internal/store"
)

// Values are a domain's values of one type, by position. Several goroutines may read them.
type Values interface {
	// Digest is nil where there is no value.
	Digest(position int32) (*digest.Content, error)
	AppendRow(dst []byte, position int32) ([]byte, error)
}

// Stored is values in the store.
type Stored struct {
	Space *store.Space
	Refs  []store.Ref

	checked sync.Once
}

// Digest implements Values.
func (s *Stored) Digest(position int32) (*digest.Content, error) {
	if !s.Refs[position].Valid() {
		return nil, nil
	}
	content, err := s.Space.Digest(s.Refs[position])
	if err != nil {
		return nil, s.lost(err)
	}
	return content, nil
}

// AppendRow implements Values.
func (s *Stored) AppendRow(dst []byte, position int32) ([]byte, error) {
	dst, err := s.Space.AppendRow(dst, s.Refs[position])
	if err != nil {
		return nil, s.lost(err)
	}
	return dst, nil
}

// lost looks for other losses, so that one more attempt mends them all.
func (s *Stored) lost(err error) error {
	if errors.Is(err, store.ErrLost) {
		s.checked.Do(func() { _ = s.Space.Load(s.Refs) })
	}
	return err
}

// Numbers is values that are whole numbers.
type Numbers func(position int32) int32

// Digest implements Values.
func (n Numbers) Digest(position int32) (*digest.Content, error) {
	var content digest.Content // a number this small names itself
	format.AppendInt(content[:0], format.Int64, int64(n(position)))
	return &content, nil
}

// AppendRow implements Values.
func (n Numbers) AppendRow(dst []byte, position int32) ([]byte, error) {
	return format.AppendInt(dst, format.Int64, int64(n(position))), nil
}

// Digests is values that are their own digests, such as seeds.
type Digests func(position int32) digest.Content

// Digest implements Values.
func (d Digests) Digest(position int32) (*digest.Content, error) { return new(d(position)), nil }

// AppendRow implements Values.
func (d Digests) AppendRow(dst []byte, position int32) ([]byte, error) {
	content := d(position)
	return append(dst, content[:]...), nil
}

// Made is values of a type that are worked out whenever they are read. row gives nil where there is none.
func Made(t *format.Type, row func(dst []byte, position int32) ([]byte, error)) Values {
	return &made{row, sync.Pool{New: func() any { return format.NewHasher(t, digest.Recipe{}) }}}
}

type made struct {
	row     func(dst []byte, position int32) ([]byte, error)
	hashers sync.Pool
}

func (m *made) AppendRow(dst []byte, position int32) ([]byte, error) { return m.row(dst, position) }

func (m *made) Digest(position int32) (*digest.Content, error) {
	row, err := m.row(nil, position)
	if row == nil {
		return nil, err
	}
	hasher := m.hashers.Get().(*format.Hasher)
	defer m.hashers.Put(hasher)
	return new(hasher.Sum(row)), nil
}
