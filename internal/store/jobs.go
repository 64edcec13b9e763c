package store

import "path/filepath"

// JobFolder is where the inputs and replies of a batch system's jobs are kept, a folder for each submission.
// It may not exist yet.
func (s *Space) JobFolder() string { return filepath.Join(s.dir, "jobs") }
