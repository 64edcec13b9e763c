package web

import (
	"errors"

	"assay/internal/engine"
	"assay/internal/engine/compute"
	"assay/internal/engine/descent"
	"assay/internal/engine/graph"
	"assay/internal/format"
	"assay/internal/store"
)

// A selection is some items of a shelf.
type selection struct {
	ids []string
	// positions has each domain's that has been searched for the ids. The root's are known from the start,
	// which saves spelling the ids of what may be millions of pairs.
	positions map[*descent.Domain][]int32
}

func (s *shelf) selection(ids []string, positions []int32) *selection {
	return &selection{ids, map[*descent.Domain][]int32{s.root: positions}}
}

// A cell is one value of one item.
type cell struct {
	*shelfValue
	position int32
	values   compute.Values // nil if there is none
	problem  error

	row    []byte // once it has been read
	unread int64  // the size of one that is too large for that
}

// cells evaluates a value for those of the items that it is meant for, and gives them by id.
func (s *selection) cells(sv *shelfValue) (map[string]*cell, error) {
	domain := sv.node.Domain
	labels, err := domain.Labels()
	positions, searched := s.positions[domain]
	if !searched && err == nil {
		_, positions, err = engine.Select(domain, s.ids)
		s.positions[domain] = positions
	}
	if errors.Is(err, descent.ErrUnknown) || err == nil && len(positions) == 0 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	values, unmade := sv.node.Values(positions)
	cells := map[string]*cell{}
	for _, position := range positions {
		c := &cell{shelfValue: sv, position: position, problem: unmade}
		if cells[descent.ID(labels, position)] = c; unmade != nil {
			continue
		}
		if has, err := values.Has(position); has {
			c.values = values
		} else if c.problem = err; err == nil && !sv.node.Dry() {
			c.problem = engine.Failure(graph.Upstream(sv.node)...)
		}
		if errors.Is(c.problem, store.ErrLost) && !sv.node.Dry() {
			return nil, c.problem
		}
	}
	return cells, nil
}

// read gives the cell its row, unless it has it or that is too large.
func (c *cell) read(in room) {
	if c.values == nil || c.row != nil {
		return
	} else if values, isSized := c.values.(compute.Sized); isSized {
		if size, err := values.Size(c.position); err == nil && size > in.bytes { // else reading says what is wrong
			c.unread = size
			return
		}
	}
	c.row, c.problem = c.values.AppendRow([]byte{}, c.position)
}

func (c *cell) preview(in room, rate int) *preview {
	switch {
	case c.unread > 0:
		return &preview{Text: sized(c.node.Type, c.unread)}
	case c.row == nil || c.problem != nil:
		return nil
	case c.untrusted && c.node.Type.Holds(format.File):
		return &preview{Text: c.node.Type.String()}
	}
	return previewOf(c.node.Type, c.row, in, rate)
}
