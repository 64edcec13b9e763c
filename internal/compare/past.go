package compare

import (
	"sync"

	"assay/internal/engine"
)

// past is a run, with two ways to its dry plan.
type past struct {
	moment   *engine.Moment
	manifest *engine.Manifest
	// replayed needs only the store. current needs the run's code and data to be on disk as they were,
	// and can then call its analyzers and read columns that the run did not.
	replayed, current func() (*engine.Plan, error)
}

func newPast(moment *engine.Moment, manifest *engine.Manifest) *past {
	p := &past{moment: moment, manifest: manifest}
	p.replayed = sync.OnceValues(func() (*engine.Plan, error) { return moment.Replay(manifest) })
	p.current = sync.OnceValues(func() (plan *engine.Plan, _ error) {
		request, err := moment.Again(manifest)
		if err == nil {
			err = moment.With(request, true, func(dry *engine.Plan) error {
				plan = dry
				return plan.Recover(manifest)
			})
		}
		return plan, err
	})
	return p
}
