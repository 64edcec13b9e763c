package compute

// Sized values can tell how much there is to read, without reading it.
type Sized interface {
	// Size gives the bytes of the file that holds a value, or 0 for a small one that has none of its own.
	Size(position int32) (int64, error)
}

// Size implements Sized.
func (s *Stored) Size(position int32) (int64, error) { return s.Space.BlobSize(s.Refs[position]) }
