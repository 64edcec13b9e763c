package attestation

import (
	"context"

	"assay/internal/fault"
	"assay/internal/platform/account"
	"assay/internal/platform/catalogue"
	"assay/internal/platform/execute"
	"assay/internal/platform/records"
	"assay/internal/platform/run"
)

// Rerun submits the attested experiment as the caller's own run, from nothing. The caller needs access to its data.
func (as *Attestations) Rerun(ctx context.Context, caller *account.User, id string) (submitted *run.Run, _ error) {
	err := as.withExperiment(ctx, caller, id, func(ctx context.Context, r *record, _ *catalogue.Object) error {
		check, err := as.p.Runs.Get(ctx, r.user(), r.checkRun)
		if err != nil {
			return err
		}
		was := check.Request
		submitted, err = as.p.Runs.Submit(ctx, caller, execute.Request{
			Experiment: was.Experiment, Settings: was.Settings, Protocol: was.Protocol, Queue: was.Queue, Limit: was.Limit, NoCache: true,
		})
		return err
	})
	return submitted, err
}

// Fork copies the attested experiment to one of the caller's names.
func (as *Attestations) Fork(ctx context.Context, caller *account.User, id, name string) (fork *catalogue.Object, _ error) {
	err := as.withExperiment(ctx, caller, id, func(ctx context.Context, _ *record, experiment *catalogue.Object) (err error) {
		fork, err = as.p.Catalogue.Fork(ctx, caller, experiment.Ref, name)
		return err
	})
	return fork, err
}

// withExperiment shares a locked experiment with a caller who has its link, unless use fails.
func (as *Attestations) withExperiment(ctx context.Context, caller *account.User, id string, use func(context.Context, *record, *catalogue.Object) error) error {
	return as.p.DB.Transact(ctx, func(ctx context.Context) error {
		r, err := as.signed(ctx, caller, id)
		if err != nil {
			return err
		} else if r.veiled() && !r.ownedBy(caller) {
			return fault.New(records.Conflict, "its authors are hidden, and a rerun or a fork would name them").
				WithHint("wait until it is published, or run the files of its crate")
		}
		experiment, err := as.p.Catalogue.ByID(ctx, caller, r.experiment)
		if err == nil && !experiment.Access.Allows(catalogue.View) {
			_, err = as.p.Catalogue.Share(ctx, r.user(), experiment.Ref, catalogue.Share{With: caller.Name, Access: catalogue.View}, "")
		}
		if err != nil {
			return err
		}
		return use(ctx, r, experiment)
	})
}
