package run

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"assay/internal/platform/queue"
	"assay/internal/platform/records"
	"assay/internal/schedule"
)

// LocalWorker is the worker in the server's own process.
const LocalWorker = "local"

const (
	// Another process, such as `assay admin`, may have changed a queue, and a retry may be due.
	dispatchEvery = time.Second
	announceEvery = 30 * time.Second
	requeue       = `UPDATE runs SET state = 'waiting', worker = '' WHERE state = 'running' AND `
)

// Serve takes back the runs that a dead server left, and does runs until stop is called. stop lets those
// under way go on for a time. Only one process may serve as a worker of one name.
func (rs *Runs) Serve(ctx context.Context, slots int) (stop func(grace time.Duration) error, err error) {
	if rs.jobs, err = schedule.NewJobs(ctx, rs.DB.Writer, rs.Log, LocalWorker, rs.work); err != nil {
		return nil, err
	}
	worker := queue.Worker{Name: LocalWorker, Slots: slots, Cores: runtime.NumCPU()}
	err = rs.change(ctx, func(ctx context.Context) error {
		return cmp.Or(rs.Queues.Announce(ctx, worker), rs.jobs.Forget(ctx, records.Tx(ctx), LocalWorker),
			// A run that is there at many deaths may be their cause, so it gives way for longer each time.
			rs.DB.Exec(ctx, `UPDATE runs SET not_before = $2 + 5 * (attempt - 5), reason = 'the server keeps stopping during this run'
				WHERE state = 'running' AND worker = $1 AND attempt > 5`, LocalWorker, records.Now()),
			rs.DB.Exec(ctx, requeue+`worker = $1`, LocalWorker))
	})
	if err = cmp.Or(err, rs.jobs.Start(ctx)); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		rs.tend(ctx, worker)
	}()
	return func(grace time.Duration) error {
		cancel()
		<-done
		return rs.jobs.Stop(grace)
	}, nil
}

func (rs *Runs) tend(ctx context.Context, worker queue.Worker) {
	dispatch, announce := time.Tick(dispatchEvery), time.Tick(announceEvery)
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-dispatch:
			err = rs.change(ctx, func(context.Context) error { return nil })
		case <-announce:
			err = rs.Queues.Announce(ctx, worker)
		}
		if err != nil {
			rs.Log.Error("cannot schedule", "error", err)
		}
	}
}

// change does work and gives out the turns that follow from it, in one transaction.
func (rs *Runs) change(ctx context.Context, work func(context.Context) error) error {
	var over []context.CancelFunc
	err := rs.DB.Transact(ctx, func(ctx context.Context) error {
		if err := work(ctx); err != nil || rs.jobs == nil {
			return err
		}
		current, err := rs.dispatch(ctx)
		rs.active.Range(func(turn, cancel any) bool {
			if !slices.Contains(current, turn.(schedule.Turn)) {
				over = append(over, cancel.(context.CancelFunc))
			}
			return true
		})
		return err
	})
	for i := 0; i < len(over) && err == nil; i++ {
		over[i]()
	}
	rs.feeds.stateChanged()
	return err
}

type pending struct {
	schedule.Run
	user      schedule.User
	attempt   int
	reason    string
	notBefore int64
}

// dispatch gives the turns that are under way afterwards.
func (rs *Runs) dispatch(ctx context.Context) (current []schedule.Turn, _ error) {
	runs, err := records.All(ctx, rs.DB, func(p *pending) []any {
		return []any{&p.ID, &p.User, records.JSON(&p.Queues), &p.Priority, &p.Alone, &p.Worker, &p.attempt, &p.reason, &p.notBefore, &p.user.Slots, &p.user.Priority, &p.user.Served}
	}, `SELECT id, owner, queues, r.priority, sealed, worker, attempt, reason, not_before, slots, u.priority, served
		FROM runs r JOIN users u ON name = owner WHERE r.site = '' AND `+unfinished)
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	world, err := rs.capacities(ctx)
	byID := map[string]*pending{}
	for _, run := range runs {
		if run.Worker != "" && disabled(world, run.Run) {
			run.Worker, err = "", cmp.Or(err, rs.DB.Exec(ctx, requeue+`id = $1`, run.ID))
		}
		if byID[run.ID], world.Users[run.User] = run, run.user; run.Worker != "" {
			current = append(current, schedule.Turn{Run: run.ID, Attempt: run.attempt})
		}
		if run.Worker != "" || run.notBefore <= records.Now() {
			world.Runs = append(world.Runs, run.Run)
		}
	}
	starts, reasons := schedule.Decide(world)
	for _, run := range starts {
		turn := schedule.Turn{Run: run.ID, Attempt: byID[run.ID].attempt + 1}
		current, err = append(current, turn), cmp.Or(err,
			rs.DB.Exec(ctx, `UPDATE runs SET state = 'running', reason = '', worker = $2, attempt = $3 WHERE id = $1`, run.ID, run.Worker, turn.Attempt),
			rs.DB.Exec(ctx, `UPDATE users SET served = $2 WHERE name = $1`, run.User, records.NewID()),
			rs.jobs.Give(ctx, records.Tx(ctx), run.Worker, turn))
	}
	for id, reason := range reasons {
		if reason != byID[id].reason {
			err = cmp.Or(err, rs.DB.Exec(ctx, `UPDATE runs SET reason = $2 WHERE id = $1`, id, reason))
		}
	}
	return current, err
}

func (rs *Runs) capacities(ctx context.Context) (schedule.World, error) {
	world := schedule.World{Users: map[string]schedule.User{}}
	workers, unread := records.All(ctx, rs.DB, func(c *schedule.Capacity) []any { return []any{&c.Name, &c.Slots, &c.Closed} },
		`SELECT name, slots, replace(state, 'active', '') FROM workers ORDER BY name`)
	for _, worker := range workers {
		if worker.Name == LocalWorker && worker.Closed == "" && rs.DiskFull() {
			worker.Closed = "stopped by a platform fault: its disk is full"
		}
		world.Workers = append(world.Workers, *worker)
	}
	queues, err := rs.Queues.All(ctx)
	for _, each := range queues {
		if world.Queues = append(world.Queues, schedule.Capacity{Name: each.Name, Slots: each.Slots}); each.State == queue.Disabled {
			world.Queues[len(world.Queues)-1].Closed = string(queue.Disabled)
		}
	}
	return world, cmp.Or(unread, err)
}

func disabled(world schedule.World, run schedule.Run) bool {
	among := func(all []schedule.Capacity, names ...string) bool {
		return slices.ContainsFunc(all, func(c schedule.Capacity) bool {
			return c.Closed == string(queue.Disabled) && slices.Contains(names, c.Name)
		})
	}
	return among(world.Workers, run.Worker) || among(world.Queues, run.Queues...)
}
