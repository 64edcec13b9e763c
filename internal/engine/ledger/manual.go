package ledger

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"assay/internal/digest"
	"assay/internal/engine/compute"
	"assay/internal/engine/descent"
	"assay/internal/engine/graph"
	"assay/internal/fault"
	"assay/internal/format"
	"assay/internal/store"
)

const manualPrefix = "manual "

// ItemInput is the input that ties a manual block to its items. Its other inputs are its parents.
const ItemInput = "id"

// A parent's value is kept with a manual one, for adapting it later, up to this size.
const largestKeptParent = 1 << 20

// Manual is the values that people have supplied for one block. Each holds only while the item's
// parents are what they were when it was set. Otherwise it is retired, and returns if they do.
type Manual struct {
	journal
	// Adapt, if set, gives for retired entries the values that suit the parents now, or none.
	Adapt func(ctx context.Context, node *graph.Node, job *compute.Job, positions []int32, retired []*Entry) ([]store.Ref, error)

	mutex     sync.Mutex
	entries   map[string][]*Entry // by id, the oldest first
	requested map[string]Request
}

// Entry is one value as it was set.
type Entry struct {
	Author  string
	Made    time.Time
	Type    *format.Type
	Value   store.Ref
	Parents map[string]Parent
}

// Parent is what an input was when a value was set. A large one has only its digest.
type Parent struct {
	Content digest.Content
	Type    *format.Type
	Value   store.Ref
}

// Request is a manual value that has been asked for.
type Request struct {
	Value  string    `json:"value"`
	ID     string    `json:"id"`
	Author string    `json:"author"`
	Made   time.Time `json:"made"`
}

// A manualEdit sets values or, if it has none, asks for them.
type manualEdit struct {
	IDs     idList         `json:"ids"`
	Type    *format.Type   `json:"format,omitempty"`
	Places  *store.Places  `json:"places,omitempty"`
	Parents []parentColumn `json:"parents,omitempty"`
}

type parentColumn struct {
	Name    string           `json:"name"`
	Type    *format.Type     `json:"format"`
	Digests []digest.Content `json:"digests"`
	Places  *store.Places    `json:"places"`
}

// OpenManual reads a block's manual values. name starts with that of its table or database.
func OpenManual(space *store.Space, name string) (*Manual, error) {
	m := &Manual{journal: journal{space: space, subject: manualPrefix + name}, entries: map[string][]*Entry{}, requested: map[string]Request{}}
	return m, m.Refresh()
}

// Refresh takes in the edits that have been made since.
func (m *Manual) Refresh() error { return readNew(&m.journal, m.apply) }

func (m *Manual) apply(edit *store.Edit, change *manualEdit) {
	ids := change.IDs.split()
	if change.Places == nil {
		for _, id := range ids {
			m.requested[id] = Request{strings.TrimPrefix(m.subject, manualPrefix), id, edit.Author, edit.Made()}
		}
		return
	}
	entries := make([]Entry, len(ids))
	for i, value := range m.space.Refs(*change.Places) {
		entries[i] = Entry{edit.Author, edit.Made(), change.Type, value, map[string]Parent{}}
		m.entries[ids[i]] = append(m.entries[ids[i]], &entries[i])
		delete(m.requested, ids[i])
	}
	for _, parent := range change.Parents {
		for i, value := range m.space.Refs(*parent.Places) {
			entries[i].Parents[parent.Name] = Parent{parent.Digests[i], parent.Type, value}
		}
	}
}

// Version changes whenever a value is set.
func (m *Manual) Version() (version string) {
	count := 0
	for _, entries := range m.entries {
		count += len(entries)
	}
	return m.subject + " " + strconv.Itoa(count)
}

// Requests lists what has been asked for and not set since, in all of a workspace, the oldest first.
func Requests(space *store.Space) ([]Request, error) {
	subjects, err := space.Subjects(manualPrefix)
	requests := []Request{}
	for i := 0; i < len(subjects) && err == nil; i++ {
		var m *Manual
		if m, err = OpenManual(space, strings.TrimPrefix(subjects[i], manualPrefix)); err == nil {
			for _, id := range slices.Sorted(maps.Keys(m.requested)) {
				requests = append(requests, m.requested[id])
			}
		}
	}
	slices.SortStableFunc(requests, func(a, b Request) int { return a.Made.Compare(b.Made) })
	return requests, err
}

// parents gives the digests of a position's parents, or nil if one has no value.
func parents(job *compute.Job, position int32) (map[string]digest.Content, error) {
	digests := map[string]digest.Content{}
	for _, input := range job.Inputs {
		if input.Name != ItemInput {
			content, err := input.Values.Digest(input.Map.At(position))
			if content == nil {
				return nil, err
			}
			digests[input.Name] = *content
		}
	}
	return digests, nil
}

// current gives an item's latest entry that was set for these parents, or nil.
func (m *Manual) current(id string, t *format.Type, now map[string]digest.Content) *Entry {
	for _, entry := range slices.Backward(m.entries[id]) {
		holds := entry.Type.String() == t.String()
		for name, content := range now {
			holds = holds && entry.Parents[name].Content == content
		}
		if holds {
			return entry
		}
	}
	return nil
}

func labelsOf(n *graph.Node) ([]descent.Label, error) {
	items, err := n.Domain.Items()
	if err != nil {
		return nil, err
	}
	return items.Labels()
}

// Pending is the fault of a manual block that lacks values.
type Pending struct {
	Value string   `json:"value"`
	IDs   []string `json:"ids"`
}

func (p *Pending) Error() string {
	return strconv.Itoa(len(p.IDs)) + " manual values are pending: " + Some(p.IDs)
}

// Supply does a manual block's job. Unless the graph is dry, it files requests for what is missing.
func (m *Manual) Supply(ctx context.Context, n *graph.Node, job *compute.Job) (*compute.Outcome, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	outcome, positions := &compute.Outcome{}, job.Positions
	if positions == nil {
		positions = graph.All(len(job.Refs))
	}
	labels, err := labelsOf(n)
	if err != nil {
		return outcome, err
	}
	var lacking, adaptable []int32
	var retired []*Entry
	for _, position := range positions {
		id := descent.ID(labels, position)
		now, err := parents(job, position)
		if err != nil {
			return outcome, err
		} else if now == nil {
			outcome.Blocked++
		} else if entry := m.current(id, n.Type, now); entry != nil {
			job.Refs[position] = entry.Value
			outcome.Cached++
		} else if lacking = append(lacking, position); m.current(id, n.Type, nil) != nil && m.Adapt != nil {
			adaptable, retired = append(adaptable, position), append(retired, m.current(id, n.Type, nil))
		}
	}
	if len(adaptable) > 0 {
		refs, err := m.Adapt(ctx, n, job, adaptable, retired)
		if err != nil {
			return outcome, err
		}
		for i, position := range adaptable {
			job.Refs[position] = refs[i]
		}
	}
	pending := &Pending{Value: n.Name}
	for _, position := range lacking {
		if job.Refs[position].Valid() {
			outcome.Cached++
		} else {
			pending.IDs = append(pending.IDs, descent.ID(labels, position))
		}
	}
	if outcome.Missing = len(pending.IDs); outcome.Missing == 0 || n.Dry() {
		return outcome, nil
	}
	if err := m.request(pending.IDs); err != nil {
		return outcome, err
	}
	return outcome, fault.New(fault.Failed, "%w", pending).WithHint("`assay requests` lists them, and `assay set` supplies them")
}

func (m *Manual) request(ids []string) error {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return m.requested[id].ID != "" })
	if len(ids) == 0 {
		return nil
	} else if err := m.append("", manualEdit{IDs: listOf(ids)}); err != nil {
		return err
	}
	return m.Refresh()
}

// Origin says who set the value at a position, and whether it was adapted since.
func (m *Manual) Origin(n *graph.Node, job *compute.Job, position int32) (map[string]any, error) {
	labels, err := labelsOf(n)
	if err != nil {
		return nil, err
	}
	id := descent.ID(labels, position)
	now, err := parents(job, position)
	entry, origin := m.current(id, n.Type, now), string(store.Manual)
	if entry == nil {
		entry, origin = m.current(id, n.Type, nil), "adapted"
	}
	if entry == nil || err != nil {
		return nil, err
	}
	return map[string]any{"origin": origin, "author": entry.Author, "made": entry.Made}, nil
}

// History lists all that has been set for an item, the oldest first. job has the item's parents at
// position, and is nil if it is gone.
func (m *Manual) History(id string, job *compute.Job, position int32) (versions []Version, err error) {
	var current *Entry
	if job != nil {
		if now, err := parents(job, position); err != nil {
			return nil, err
		} else if now != nil {
			current = m.current(id, job.Output, now)
		}
	}
	for _, entry := range m.entries[id] {
		row, err := m.space.AppendRow(nil, entry.Value)
		if err != nil {
			return nil, err
		}
		versions = append(versions, Version{entry.Author, entry.Made, entry.Type, row, entry == current})
	}
	return versions, nil
}
