package dataset

import (
	"strings"

	"golang.org/x/text/unicode/norm"
)

// A column with more values than this is not taken for one of labels.
const mostLabels = 256

// spellings finds a label that is written in two ways, such as train and Train, which would part its items unnoticed.
type spellings struct {
	settled       bool
	seen          map[string]bool
	folded        map[string]sighting
	first, second sighting
}

func (s *spellings) add(cell string, line int) {
	if s.settled || s.seen[cell] {
		return
	} else if s.seen == nil {
		s.seen, s.folded = map[string]bool{}, map[string]sighting{}
	}
	cell = strings.Clone(cell)
	key := strings.Join(strings.Fields(strings.ToLower(norm.NFKC.String(cell))), " ")
	if first, found := s.folded[key]; !found {
		s.folded[key] = sighting{cell, line}
	} else if s.second.line == 0 {
		s.first, s.second = first, sighting{cell, line}
	}
	if s.seen[cell] = true; len(s.seen) > mostLabels || len(cell) > 200 {
		*s = spellings{settled: true}
	}
}
