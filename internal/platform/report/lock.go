package report

import (
	"cmp"
	"context"
	"slices"

	"assay/internal/fault"
	"assay/internal/platform/account"
	"assay/internal/platform/attestation"
	"assay/internal/platform/records"
	"assay/internal/platform/search"
)

// Locking says how a report's runs are attested. A run that has been attested keeps that attestation.
type Locking struct {
	Anonymous bool     `json:"anonymous,omitempty" doc:"Hide the authors until it is published."`
	Tolerance float64  `json:"tolerance,omitempty" minimum:"0" doc:"The most by which a scalar result may differ."`
	Open      []string `json:"open,omitempty" maxItems:"1000" doc:"The algorithms and libraries whose source is to be public, or * for all the caller's. The rest become execute-only."`
}

// Lock keeps the paper as it is now, and has all of its runs attested.
func (rs Reports) Lock(ctx context.Context, caller *account.User, id string, locking Locking) (*Report, error) {
	if err := rs.change(ctx, caller, id, editable, func(ctx context.Context, r *Report) error {
		paper, err := rs.render(ctx, caller, &r.Writing)
		if err != nil {
			return err
		} else if len(r.Runs) == 0 {
			return fault.New(fault.Invalid, "the report has no run to attest").WithHint("add some under runs")
		} else if paper.Veiled = locking.Anonymous; paper.Veiled {
			err = r.checkNameless()
		}
		if err == nil {
			err = rs.checkOpen(ctx, caller, r, locking.Open)
		}
		for i := 0; i < len(r.Runs) && err == nil; i++ {
			var made *attestation.Attestation
			if made, err = rs.attest(ctx, caller, r, r.Runs[i], locking); err == nil {
				paper.Vouchers = append(paper.Vouchers, &Voucher{Name: r.Runs[i].Name, Attestation: made.ID})
			}
		}
		return cmp.Or(err, rs.DB.Exec(ctx, `UPDATE reports SET paper = $2 WHERE id = $1`, id, records.JSON(paper)))
	}); err != nil {
		return nil, err
	}
	return rs.Get(ctx, caller, id)
}

func (w *Writing) checkNameless() error {
	for _, section := range w.Sections {
		for _, column := range section.Table {
			if search.NamesUsers(column.Field) {
				return fault.New(fault.Invalid, "the column %s would name the authors", column.Field).WithHint("remove it; the short names tell the runs apart")
			}
		}
	}
	return nil
}

// attest takes another user's run only with the unlisted id of its attestation, which they give by choice.
func (rs Reports) attest(ctx context.Context, caller *account.User, r *Report, cited Cited, locking Locking) (*attestation.Attestation, error) {
	as := attestation.On(rs.Platform)
	original, err := rs.Runs.Get(ctx, caller, cited.Run)
	if err != nil {
		return nil, err
	} else if original.Owner == caller.Name {
		asked := attestation.Attesting{Run: cited.Run, Title: cited.Name, Authors: r.Authors, Tolerance: locking.Tolerance, Anonymous: locking.Anonymous}
		if asked.Open, err = rs.openIn(ctx, caller, cited.Run, locking.Open); err != nil {
			return nil, err
		}
		return as.Request(ctx, caller, asked)
	}
	theirs, err := as.OfRun(ctx, &account.User{Name: original.Owner}, cited.Run)
	switch {
	case err != nil && fault.From(err).Code != records.NotFound:
		return nil, err
	case err != nil || theirs.ID != cited.Attestation || !theirs.State.Signed():
		return nil, fault.New(records.Forbidden, "only %s can attest the run %q", original.Owner, cited.Name).WithHint("ask them to, and give the attestation's id beside the run")
	case locking.Anonymous && !theirs.Veiled:
		return nil, fault.New(records.Conflict, "the attestation of %q shows its authors", cited.Name)
	}
	return theirs, nil
}

// checkOpen refuses a name that stands for no code, since a lock cannot be undone.
func (rs Reports) checkOpen(ctx context.Context, caller *account.User, r *Report, names []string) error {
	for _, name := range names {
		known := name == attestation.AllOwn || slices.ContainsFunc(r.Runs, func(cited Cited) bool {
			open, _ := rs.openIn(ctx, caller, cited.Run, []string{name}) // another user's run has none
			return len(open) > 0
		})
		if !known {
			return fault.New(fault.Invalid, "none of the report's runs has code of yours named %.200q", name).WithHint("name an algorithm or a library, or * for all")
		}
	}
	return nil
}

// openIn keeps those of the names that stand for code in this run.
func (rs Reports) openIn(ctx context.Context, caller *account.User, run string, names []string) (open []string, _ error) {
	code, err := attestation.On(rs.Platform).Choices(ctx, caller, run)
	for _, object := range code {
		for _, name := range names {
			if name == attestation.AllOwn || attestation.Names(name, object) {
				open = append(open, object.String())
			}
		}
	}
	return open, err
}

// progress gives the state of a report whose runs were sent to be attested, and notes the refusals.
func (rs Reports) progress(ctx context.Context, r *Report) (string, error) {
	state := Locked
	for _, voucher := range r.paper.Vouchers {
		a, err := attestation.On(rs.Platform).Get(ctx, &account.User{Name: r.Owner}, voucher.Attestation)
		if err != nil {
			return "", err
		} else if a.State == attestation.Refused {
			state, voucher.Refusal = Refused, a.Refusal
		} else if !a.State.Signed() && state == Locked {
			state = Checking
		}
	}
	return state, nil
}

// Publish lists a locked report for good, shows its authors and publishes the caller's attestations in it.
func (rs Reports) Publish(ctx context.Context, caller *account.User, id string) error {
	return rs.change(ctx, caller, id, Locked, func(ctx context.Context, r *Report) error {
		as := attestation.On(rs.Platform)
		for _, voucher := range r.paper.Vouchers {
			a, err := as.Get(ctx, caller, voucher.Attestation)
			if err == nil && a.Owner == caller.Name {
				_, err = as.Publish(ctx, caller, a.ID)
			} else if err == nil && a.State != attestation.Published {
				err = fault.New(records.Conflict, "the attestation of %q is another user's, and still unlisted", voucher.Name).WithHint("ask them to publish it first")
			}
			if err != nil {
				return err
			}
		}
		return rs.DB.Exec(ctx, `UPDATE reports SET published = TRUE WHERE id = $1`, id)
	})
}
