package search

import "fmt"

// Marked adds to a run's label the other site that did it, if one did.
func (s Summary) Marked(label any) string {
	if site, foreign := s["site"]; foreign {
		return fmt.Sprintf("%v (at %v)", label, site)
	}
	return fmt.Sprint(label)
}
