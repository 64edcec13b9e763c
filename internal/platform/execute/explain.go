package execute

import (
	"context"
	"time"

	"assay/internal/engine"
	"assay/internal/fault"
	"assay/internal/platform/account"
	"assay/internal/platform/records"
)

// Explain counts what a run would find cached, and what it would compute. Code is loaded, but meets no data.
func (h *Host) Explain(ctx context.Context, caller *account.User, request Request) ([]*engine.Step, error) {
	job, err := h.Prepare(ctx, caller, request, nil)
	if err != nil {
		return nil, err
	} else if !job.Database.Open {
		return nil, fault.New(records.Forbidden, "the cache of a sequestered database is not shown, since it would tell of the data")
	}
	alone := h.aloneFor(caller.Name)
	if !alone.TryLock() {
		return nil, fault.New(records.Throttled, "other code of yours is being read, or runs on a sequestered database").WithHint("try again when that is done")
	}
	defer alone.Unlock()
	ctx, cancel := context.WithTimeout(ctx, readingSeconds*time.Second)
	defer cancel()
	for _, block := range job.Experiment.Blocks { // this is outside any queue
		block.Needs.Memory, block.Needs.Scratch, block.Needs.GPUs = min(block.Needs.Memory, 2<<30), min(block.Needs.Scratch, 1<<30), 0
	}
	a := &attempt{Job: job, host: h, hooks: Hooks{Touch: func([]string) error { return nil }}}
	if a.bench, err = h.newBench(1); err != nil {
		return nil, err
	}
	defer a.bench.close()
	a.own = a.bench.store.Space(userSpace(caller.Name, job.Database))
	on, asked, err := a.request(ctx)
	if err != nil {
		return nil, err
	}
	steps, err := on.Now(ctx).Explain(asked)
	for _, step := range steps {
		step.Causes = nil // they quote recipes, and so code that the caller may only execute
	}
	return steps, err
}
