package store

// DocumentsStarting gives the kept documents whose text starts with prefix. It reads them all.
func (s *Space) DocumentsStarting(prefix string) ([][]byte, error) {
	return selectAll(s.store.catalogue, only[[]byte], `SELECT value FROM documents WHERE space = $1 AND substr(value, 1, $2) = $3`,
		s.Name, len(prefix), []byte(prefix))
}
