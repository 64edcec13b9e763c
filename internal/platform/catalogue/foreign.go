package catalogue

import (
	"cmp"
	"context"
	"slices"

	"assay/internal/fault"
	"assay/internal/platform/account"
	"assay/internal/platform/records"
	"assay/internal/spec"
)

// Site gives the other site that holds a database, or "".
func (r Ref) Site() string { return account.SiteOf(r.Name) }

// consult brings what is known of a database up to date, if another site holds it. While that site cannot be
// reached, or must not be waited for, what it last said stands.
func (c *Catalogue) consult(ctx context.Context, caller *account.User, database string) error {
	ref, unsound := ParseRef(Database, database)
	if unsound != nil || ref.Site() == "" || c.Consult == nil || records.InTransaction(ctx) {
		return nil
	}
	err := c.Consult(ctx, caller, ref.Site())
	if err != nil && fault.From(err).Code == records.Unavailable {
		if _, unknown := c.Get(ctx, caller, ref, Execute); unknown == nil {
			return nil
		}
	}
	return err
}

func (c *Catalogue) consultFor(ctx context.Context, caller *account.User, kind Kind, content Content) error {
	if kind != Experiment {
		return nil
	}
	return c.consult(ctx, caller, cmp.Or(content.Uses[DatabaseAlias], spec.DatabaseNamed(content.Files[content.Main])))
}

// OpenToRun is Open, with the latest word of the site that holds the experiment's database.
func (c *Catalogue) OpenToRun(ctx context.Context, caller *account.User, object *Object) (*Opened, error) {
	opened, err := c.Open(ctx, caller, object)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(opened.parts, func(part *Part) bool { return part.Site() != "" })
	if i < 0 {
		return opened, nil
	} else if err := c.consult(ctx, caller, opened.parts[i].String()); err != nil {
		return nil, err
	}
	opened.parts, err = c.Parts(ctx, caller, object)
	return opened, err
}

// Receive saves an object that another site has sent, with parts that have been received before it.
func (c *Catalogue) Receive(ctx context.Context, owner *account.User, d *Draft) (*Object, error) {
	for _, part := range d.Parts {
		if code := d.Kind == Algorithm || d.Kind == Library; part.Kind == Experiment || d.Kind != Experiment && (!code || part.Kind != Library) {
			return nil, fault.New(fault.Invalid, "no %s can use the %s %s", d.Kind, part.Kind, part.Name)
		}
	}
	if d.Kind != Experiment && d.Kind != Model {
		if _, err := c.draft(ctx, owner, d.Kind, Content{Main: d.Main, Files: d.Files}); err != nil {
			return nil, err
		}
	} else if _, has := d.Files[d.Main]; !has {
		return nil, fault.New(fault.Invalid, "the main file %.250q is not among the files", d.Main)
	}
	return c.Save(ctx, owner, d)
}

// Twin gives an object of this site's that has a draft's very content and is shared with a visitor, or nil.
func (c *Catalogue) Twin(ctx context.Context, visitor *account.User, d *Draft) (*Object, error) {
	return records.One(ctx, c.DB, (*Object).fields, selectVisible+` AND o.id IN (`+reachable+`) AND o.kind = $3 AND o.digest = $4
		AND o.owner NOT LIKE '%@%' ORDER BY o.id LIMIT 1`, visitor.Name, false, d.Kind, d.digest())
}
