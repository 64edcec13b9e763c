package run

import (
	"context"

	"assay/internal/platform/account"
	"assay/internal/platform/catalogue"
	"assay/internal/platform/execute"
)

// Visible is the SQL for "may see" of a row r that has a run's owner and experiment. $1 and $2 are the caller's name and Admin.
const Visible = visible

// SubmitEntry is Submit for a challenge, which has budgets of its own. Only a database's owner can waive its policy's.
func (rs *Runs) SubmitEntry(ctx context.Context, organiser *account.User, request execute.Request) (*Run, error) {
	return rs.submit(ctx, organiser, request, func(_ context.Context, job *execute.Job) error { return job.Database.Require(catalogue.Own) })
}
