package web

import (
	"slices"
	"strings"

	"assay/internal/engine"
	"assay/internal/engine/descent"
	"assay/internal/engine/graph"
	"assay/internal/fault"
)

const mostRelatives = 60

// A level is items other than a database's own: groups, pairs, or what a generator yielded.
type level struct {
	Label  string
	Of     string // names it in an address, by the first value that is computed for it
	domain *descent.Domain
}

// derived reports whether a node has a block's values. A generator has two: one of lists, and one of what is in them.
func derived(n *graph.Node) bool {
	return n.Block != nil || n.Domain.Kind == descent.Children && n.Owner().Block != nil && n.Name == n.Owner().Name
}

// levelsOf lists the database's items, and then every other kind that a block computes values for.
func levelsOf(plan *engine.Plan) []level {
	levels := []level{{Label: "Items", domain: plan.Tables[0].Domain}}
	for _, n := range plan.Nodes() {
		known := slices.ContainsFunc(levels, func(l level) bool { return l.domain == n.Domain })
		if known || !derived(n) || !slices.Contains([]descent.Kind{descent.Groups, descent.Pairs, descent.Children}, n.Domain.Kind) {
			continue
		}
		label := n.Domain.Name
		if _, fold, folded := strings.Cut(n.Label(), "@"); folded && !strings.Contains(label, "@") {
			label += "@" + fold
		}
		levels = append(levels, level{label, n.Label(), n.Domain})
	}
	return levels
}

// turnTo makes a shelf that of the items which a value is computed for. "" is the database's own.
func (s *shelf) turnTo(plan *engine.Plan, of string) error {
	s.Levels = levelsOf(plan)
	if s.root = s.Levels[0].domain; of == "" {
		return nil
	} else if i := slices.IndexFunc(s.Levels, func(l level) bool { return l.Of == of }); i >= 0 {
		s.root, s.Of = s.Levels[i].domain, of
		return nil
	}
	nodes := plan.Nodes()
	i := slices.IndexFunc(nodes, func(n *graph.Node) bool { return n.Block != nil && (n.Label() == of || n.Block.Name.Value == of) })
	if i >= 0 {
		if at := s.levelOf(nodes[i].Domain); at != nil {
			s.root, s.Of = at.domain, at.Of
			return nil
		}
	}
	return fault.New(fault.Invalid, "no block %.80q has a value for each of some items", of)
}

func (s *shelf) levelOf(domain *descent.Domain) *level {
	if i := slices.IndexFunc(s.Levels, func(l level) bool { return l.domain == domain.RootOf() }); i >= 0 {
		return &s.Levels[i]
	}
	return nil
}

// At gives the same shelf at another level, for its addresses.
func (s *shelf) At(of string) *shelf { return &shelf{Kind: s.Kind, Key: s.Key, From: s.From, Of: of} }

// A relation is a pair's side, a group's members, or what yielded a value.
type relation struct {
	Name  string
	Items []relative
	More  int
}

type relative struct{ ID, Link string }

func (s *shelf) relationsOf(position int32) (relations []relation, _ error) {
	sides := map[descent.Kind]int{descent.Pairs: 2, descent.Groups: 1, descent.Children: 1}[s.root.Kind]
	for side := range sides {
		other, route := s.root.Side(side)
		labels, positions, err := engine.Select(other, nil)
		if err == nil && s.root.Kind == descent.Groups { // the way leads from its members to it
			route, err = other.RouteTo(descent.Target{Domain: s.root})
		}
		if err != nil {
			return nil, err
		}
		way, err := route.Map()
		if err != nil {
			return nil, err
		} else if s.root.Kind == descent.Groups {
			positions = slices.DeleteFunc(positions, func(member int32) bool { return way.At(member) != position })
		} else {
			positions = []int32{way.At(position)}
		}
		r := relation{Name: other.Name, More: max(len(positions)-mostRelatives, 0)}
		for _, each := range positions[:len(positions)-r.More] {
			item := relative{ID: descent.ID(labels, each)}
			if at := s.levelOf(other); at != nil {
				item.Link = s.At(at.Of).Link(item.ID)
			}
			r.Items = append(r.Items, item)
		}
		relations = append(relations, r)
	}
	return relations, nil
}
