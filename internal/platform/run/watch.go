package run

import (
	"context"
	"slices"
	"sync"

	"assay/internal/engine/graph"
	"assay/internal/platform/account"
	"assay/internal/platform/records"
)

// Beyond these a run's events are dropped, but for the end of each block.
const mostEvents, mostEventText = 100_000, 1 << 20

// A signal wakes all who wait for it.
type signal struct {
	mutex sync.Mutex
	next  chan struct{}
}

func (s *signal) wait() <-chan struct{} {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) raise() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// A feed is the events of one turn so far.
type feed struct {
	grown  signal
	mutex  sync.Mutex
	events []graph.Event
	text   int
}

func newFeed() *feed { return &feed{} }

func (f *feed) add(event graph.Event) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if event.Kind != graph.Progress {
		f.text += len(event.Text) + 32*len(event.Point) + 16
	}
	if event.Kind == graph.Finished || len(f.events) < mostEvents && (f.text < mostEventText || event.Kind == graph.Progress) {
		f.events = append(f.events, event)
		f.grown.raise()
	}
}

func (f *feed) since(count int) []graph.Event {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.events[count:len(f.events):len(f.events)]
}

// lasting gives those that are worth keeping once the run has ended.
func (f *feed) lasting() []graph.Event {
	return slices.DeleteFunc(slices.Clone(f.since(0)), func(e graph.Event) bool { return e.Kind == graph.Progress })
}

type feeds struct {
	changed signal
	byRun   sync.Map
}

func (f *feeds) stateChanged() { f.changed.raise() }

func (f *feeds) open(run string) *feed {
	opened := newFeed()
	f.byRun.Store(run, opened)
	f.changed.raise()
	return opened
}

func (f *feeds) close(run string, opened *feed) { f.byRun.CompareAndDelete(run, opened) }

// Update is a change in a run's state, or something that it told.
type Update struct {
	Run   *Run         `json:"run,omitempty"`
	Event *graph.Event `json:"event,omitempty"`
}

// Watch sends a run's events, and the run whenever its state changes, until it has ended. Only its owner
// gets events, and a run on a sequestered database has none.
func (rs *Runs) Watch(ctx context.Context, caller *account.User, id string, send func(Update) error) error {
	var last Run
	watched, seen := newFeed(), -1
	sendAll := func(events []graph.Event) (err error) {
		for i := 0; i < len(events) && err == nil; i++ {
			err = send(Update{Event: &events[i]})
		}
		return err
	}
	for {
		changed := rs.feeds.changed.wait()
		run, err := rs.Get(ctx, caller, id)
		if err != nil {
			return err
		}
		own := run.Owner == caller.Name && !run.Sequestered
		if live, found := rs.feeds.byRun.Load(id); own && found && live != watched {
			watched, seen = live.(*feed), 0
		} else if own && seen < 0 && run.State.Ended() {
			if _, err = records.One(ctx, rs.DB, func(*int) []any { return []any{records.JSON(&watched.events)} }, `SELECT events FROM outcomes WHERE run = $1`, id); err != nil {
				return err
			}
			seen = 0
		}
		for waiting := true; waiting; {
			grown := watched.grown.wait()
			events := watched.since(max(seen, 0))
			if seen += len(events); err == nil {
				err = sendAll(events)
			}
			if err == nil && (run.State != last.State || run.Reason != last.Reason) {
				last, err = *run, send(Update{Run: run})
			}
			if err != nil || run.State.Ended() {
				return err
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-changed:
				waiting = false
			case <-grown:
			}
		}
	}
}
