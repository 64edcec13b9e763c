package store

import (
	"context"
	"slices"
)

// Discard is Collect for the values of some recipes, whatever their age.
func (s *Space) Discard(ctx context.Context, recipes []string) (removed []Usage, _ error) {
	usage, err := s.Usage()
	if err != nil {
		return nil, err
	}
	held, err := s.store.held()
	if err != nil {
		return nil, err
	}
	for _, u := range usage {
		if u.Kept || held[s.Name][u.Recipe] || !slices.Contains(recipes, u.Recipe) {
			continue
		} else if err := s.remove(u); err != nil {
			return removed, err
		}
		removed = append(removed, u)
	}
	return removed, s.sweep(ctx)
}
