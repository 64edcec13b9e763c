package compute

import (
	"os"
	"time"

	"assay/internal/fault"
	"assay/internal/format"
	"assay/internal/runner"
	"assay/internal/store"
)

// A killed run loses at most this much finished work.
const commitInterval = time.Second

// results are the values from one call.
type results struct {
	items    []int32
	rows     []byte
	ends     []int
	observed []runner.Observation
	quiet    bool // a second opinion, whose failures do not count
}

// add notes that rows, the old ones with one more appended, ends with an item's value.
func (r *results) add(item int32, rows []byte) {
	r.items, r.rows, r.ends = append(r.items, item), rows, append(r.ends, len(rows))
}

func (r *results) row(i int) []byte {
	if i == 0 {
		return r.rows[:r.ends[0]]
	}
	return r.rows[r.ends[i-1]:r.ends[i]]
}

// A keeper checks, digests and commits one worker's values while the worker goes on.
type keeper struct {
	*batch
	full, free chan *results
	ended      chan struct{}
	err        error

	writer   *store.Writer
	hasher   *format.Hasher
	pending  []int32
	observed map[runner.Observation]bool
}

func startKeeper(b *batch) *keeper {
	k := &keeper{
		batch: b, full: make(chan *results, 2), free: make(chan *results, 2), ended: make(chan struct{}),
		writer: b.Shelf.NewWriter(), hasher: format.NewHasher(b.Output, b.Producer), observed: map[runner.Observation]bool{},
	}
	k.free <- &results{}
	k.free <- &results{}
	go func() {
		defer close(k.ended)
		k.err = k.run()
	}()
	return k
}

// next waits for room for another call's results.
func (k *keeper) next() (*results, error) {
	select {
	case <-k.ended:
		return nil, k.err
	case r := <-k.free:
		*r = results{items: r.items[:0], rows: r.rows[:0], ends: r.ends[:0]}
		return r, nil
	}
}

func (k *keeper) keep(r *results) { k.full <- r }

// finish commits what is left.
func (k *keeper) finish() error {
	close(k.full)
	<-k.ended
	return k.err
}

func (k *keeper) run() error {
	due := time.NewTicker(commitInterval)
	defer due.Stop()
	for {
		var err error
		select {
		case <-due.C:
			err = k.commit()
		case r, more := <-k.full:
			if !more {
				return k.commit()
			}
			err = k.take(r)
			k.free <- r
		}
		if err != nil {
			return err
		}
	}
}

func (k *keeper) take(r *results) error {
	for _, observation := range r.observed {
		k.observed[observation] = true
	}
	good := 0
	for i, item := range r.items {
		row := r.row(i)
		if err := format.Check(k.Output, row); err != nil {
			k.fail(item, runner.Failure{Message: "its value is no " + k.Output.String() + ": " + err.Error()})
			continue
		}
		content := k.hasher.Sum(row)
		if err := k.writer.Add(&k.lookup.Keys[item], &content, row); err != nil {
			return err
		}
		k.pending, good = append(k.pending, item), good+1
		if k.writer.Full() {
			if err := k.commit(); err != nil {
				return err
			}
		}
	}
	k.mutex.Lock()
	k.outcome.Computed, k.outcome.Observed = k.outcome.Computed+good, k.outcome.Observed || len(k.observed) > 0
	k.output += int64(len(r.rows))
	output := k.output
	k.mutex.Unlock()
	k.report()
	if k.Code != nil && k.Code.Task.Needs.Output > 0 && output > k.Code.Task.Needs.Output {
		if err := k.commit(); err != nil {
			return err
		}
		return runner.PassedLimit(runner.LimitOutput, k.Code.Task.Needs.Output)
	}
	return nil
}

func (k *keeper) commit() error {
	if len(k.pending) == 0 {
		return nil
	}
	if <-k.trusted; k.refusal != nil {
		return k.refusal
	}
	var conditions string
	if k.Code != nil {
		if err := k.Code.Verify(); err != nil {
			return err
		}
		conditions = conditionsOf(k.Code.Setting, k.observed)
	}
	refs, err := k.writer.Commit(conditions)
	if err != nil {
		return fault.From(err)
	}
	for i, item := range k.pending {
		if k.lookup.Refs[item] = refs[i]; k.Code != nil && k.Code.Signature.Checkpoint {
			_ = os.RemoveAll(k.Space.CheckpointFolder(k.lookup.Keys[item])) // else collection takes it
		}
	}
	k.pending = k.pending[:0]
	return nil
}
