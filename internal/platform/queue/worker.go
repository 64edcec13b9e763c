package queue

import (
	"cmp"
	"context"
	"time"

	"assay/internal/fault"
	"assay/internal/platform/account"
	"assay/internal/platform/records"
)

// Worker is a process that does runs.
type Worker struct {
	Name    string    `json:"name"`
	State   State     `json:"state"`
	Slots   int       `json:"slots" doc:"The most runs at once."`
	Cores   int       `json:"cores"`
	Seen    time.Time `json:"seen"`
	Running int       `json:"running"`
}

// Announce says that a worker lives. It keeps the state that an administrator gave it.
func (q *Queues) Announce(ctx context.Context, w Worker) error {
	return q.DB.Exec(ctx, `INSERT INTO workers VALUES ($1, 'active', $2, $3, $4)
		ON CONFLICT (name) DO UPDATE SET slots = excluded.slots, cores = excluded.cores, seen = excluded.seen`, w.Name, w.Slots, w.Cores, records.Now())
}

// Workers lists them for an administrator.
func (q *Queues) Workers(ctx context.Context, caller *account.User) (*records.Page[Worker], error) {
	if err := caller.MustAdminister(); err != nil {
		return nil, err
	}
	all, err := records.All(ctx, q.DB, func(w *Worker) []any {
		return []any{&w.Name, &w.State, &w.Slots, &w.Cores, records.Time(&w.Seen), &w.Running}
	},
		`SELECT name, state, slots, cores, seen, (SELECT count(*) FROM runs WHERE runs.state = 'running' AND worker = name) FROM workers ORDER BY name`)
	return &records.Page[Worker]{Items: all}, err
}

// SetWorker drains, disables or enables a worker.
func (q *Queues) SetWorker(ctx context.Context, caller *account.User, name string, state State) error {
	if err := cmp.Or(caller.MustAdminister(), state.check()); err != nil {
		return err
	}
	found, err := q.DB.Changed(ctx, `UPDATE workers SET state = $2 WHERE name = $1`, name, state)
	if !found && err == nil {
		err = fault.New(records.NotFound, "there is no worker %.80q", name)
	}
	return err
}
