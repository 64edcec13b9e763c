package database

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"assay/internal/analyzer"
	"assay/internal/fault"
	"assay/internal/format"
	"assay/internal/platform/account"
	"assay/internal/platform/catalogue"
	"assay/internal/platform/privacy"
	"assay/internal/platform/records"
)

// SetPolicy replaces the owner's decisions. Runs that have begun keep the old ones, but lose a worker that is left out.
func (d *Databases) SetPolicy(ctx context.Context, caller *account.User, name string, policy privacy.Policy) (*privacy.Policy, error) {
	return &policy, d.DB.Transact(ctx, func(ctx context.Context) error {
		i, err := d.Find(ctx, caller, name, catalogue.Own)
		if err != nil {
			return err
		} else if err := cmp.Or(i.checkSecrets(policy.Secrets), i.checkWorkers(ctx, policy.Workers)); err != nil {
			return err
		} else if policy.Decimals < 1 || !(policy.LeastTime >= 0.1) {
			return fault.New(fault.Invalid, "a policy needs at least 1 decimal and 0.1 seconds")
		}
		for n, approval := range policy.Approvals {
			if !slices.ContainsFunc(i.Policy.Approvals, func(a privacy.Approval) bool { return a.Analyzer == approval.Analyzer }) {
				if policy.Approvals[n].Analyzer, err = d.freezeAnalyzer(ctx, caller, approval.Analyzer); err != nil {
					return err
				}
			}
		}
		i.Policy = policy
		if sample, err := i.Sample(ctx); err != nil {
			return err
		} else if sample != nil && !sample.Open {
			return fault.New(fault.Invalid, "the sample %s is sequestered", sample.Object).WithHint("name a database that was installed with --open")
		}
		return i.savePolicy(ctx, caller.Name)
	})
}

func (i *Installed) savePolicy(ctx context.Context, actor string) error {
	db := i.databases.DB
	return cmp.Or(db.Exec(ctx, `INSERT INTO policies VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET policy = excluded.policy`, i.Name, records.JSON(i.Policy)),
		db.Audit(ctx, i.Name, records.Entry{Actor: actor, Action: "set the policy", Detail: i.Policy}))
}

// checkSecrets refuses a mark that would hide nothing.
func (i *Installed) checkSecrets(secrets []privacy.Secret) error {
	columns := format.Names(i.Schema.Columns)
	for _, secret := range secrets {
		var sets []string
		for _, p := range i.Protocols {
			if secret.In(p) {
				sets = append(sets, setNames(p)...)
			}
		}
		if !slices.Contains(columns, secret.Column) {
			return fault.New(fault.Invalid, "there is no column %q to keep secret", secret.Column).Suggesting(secret.Column, columns)
		} else if !slices.Contains(sets, secret.Set) {
			return fault.New(fault.Invalid, "there is no set %q to keep a secret on", secret.Set).Suggesting(secret.Set, sets)
		}
	}
	return nil
}

// freezeAnalyzer gives the exact name of code that the owner can read in full, and keeps it from changing.
func (d *Databases) freezeAnalyzer(ctx context.Context, caller *account.User, name string) (string, error) {
	if analyzer.Find(name) != nil {
		return name, nil
	}
	source, function, _ := strings.Cut(name, ":")
	if function == "" || strings.Count(source, "/") != 2 {
		return "", fault.New(fault.Invalid, "%.200q names no analyzer", name).WithHint("write assay:NAME or OWNER/NAME/VERSION:FUNCTION")
	}
	object, err := d.Named(ctx, caller, catalogue.Algorithm, source, catalogue.View)
	if err != nil {
		return "", err
	}
	libraries, err := d.AllParts(ctx, caller, object)
	for _, library := range libraries {
		err = cmp.Or(err, library.Require(catalogue.View))
	}
	return object.String() + ":" + function, cmp.Or(err, d.Hold(ctx, object, "approval"))
}

// KeptFromAdministrators reports whether this site has a sequestered database that a user owns.
func (d *Databases) KeptFromAdministrators(ctx context.Context) (bool, error) {
	all, err := d.placings(ctx, "")
	return slices.ContainsFunc(all, func(p *placed) bool { return !p.Open && p.owner != account.Site }), err
}

// Disclosure is all that can leave a database, and all that has.
type Disclosure struct {
	Sequestered bool                         `json:"sequestered" doc:"If not, the data itself can leave."`
	Policy      privacy.Policy               `json:"policy"`
	BitsPerRun  float64                      `json:"bits_per_run" doc:"A bound, for a run of up to a week."`
	Servers     []string                     `json:"servers" doc:"Those that have this version's files, or can fetch them."`
	Stored      bool                         `json:"stored" doc:"The shared storage has this version's files."`
	Grants      []*Grant                     `json:"grants"`
	Spending    []*Spending                  `json:"spending"`
	Waiting     int                          `json:"waiting" doc:"Requests in the release queue."`
	Left        *records.Page[records.Entry] `json:"left"`
}

// Grant is a share of one version.
type Grant struct {
	Version int `json:"version"`
	catalogue.Share
}

// Spending is the runs that a user has been charged.
type Spending struct {
	User string `json:"user"`
	Runs int    `json:"runs"`
}

// Disclosure is for the owner.
func (d *Databases) Disclosure(ctx context.Context, caller *account.User, name string, paging records.Paging) (*Disclosure, error) {
	i, err := d.Find(ctx, caller, name, catalogue.Own)
	if err != nil {
		return nil, err
	}
	view := &Disclosure{Sequestered: !i.Open, Policy: i.Policy, BitsPerRun: i.Policy.Bits(7 * 24 * time.Hour)}
	var errs [6]error
	view.Grants, errs[0] = records.All(ctx, d.DB, func(g *Grant) []any { return []any{&g.Version, &g.With, &g.Access} },
		`SELECT version, principal, access FROM shares JOIN objects ON id = object WHERE kind = 'database' AND name = $1 ORDER BY 1, 2`, i.Name)
	view.Spending, errs[1] = records.All(ctx, d.DB, func(s *Spending) []any { return []any{&s.User, &s.Runs} },
		`SELECT owner, count(*) FROM runs WHERE data = $1 AND charged GROUP BY owner ORDER BY owner`, i.Name)
	view.Waiting, errs[2] = records.Value[int](ctx, d.DB, `SELECT count(*) FROM releases WHERE data = $1 AND state = 'waiting'`, i.Name)
	view.Left, errs[3] = d.DB.AuditLog(ctx, i.Name, true, paging)
	holders, unread := d.Holders(ctx)
	view.Servers, errs[4] = append([]string{}, slices.Sorted(slices.Values(holders[i.ID]))...), unread
	view.Stored, errs[5] = records.Value[bool](ctx, d.DB, `SELECT TRUE FROM copies WHERE object = $1`, i.ID)
	return view, cmp.Or(errs[:]...)
}

// Audit gives the owner every access, release and decision.
func (d *Databases) Audit(ctx context.Context, caller *account.User, name string, paging records.Paging) (*records.Page[records.Entry], error) {
	i, err := d.Find(ctx, caller, name, catalogue.Own)
	if err != nil {
		return nil, err
	}
	return d.DB.AuditLog(ctx, i.Name, false, paging)
}
