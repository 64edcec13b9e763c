package store

// BlobSize gives about how many bytes a large value takes, and 0 for one that is in no blob.
func (s *Space) BlobSize(ref Ref) (int64, error) {
	segment := s.segmentOf(ref)
	if err := segment.open(); err != nil || !segment.inBlob(ref.row) {
		return 0, err
	}
	return s.store.medium.blobSize(s, segment.storedDigest(ref.row))
}
