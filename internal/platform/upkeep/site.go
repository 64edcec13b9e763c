package upkeep

import (
	"context"

	"assay/internal/fault"
	"assay/internal/platform/account"
	"assay/internal/platform/catalogue"
	"assay/internal/platform/notice"
	"assay/internal/platform/records"
)

// InstallEnvironment saves an environment as the site's, shares it with everyone, and builds it.
func (u Upkeep) InstallEnvironment(ctx context.Context, caller *account.User, name string, content catalogue.Content) (*catalogue.Object, error) {
	if err := u.Host.MayBuild(ctx, caller); err != nil {
		return nil, err
	}
	site := account.Operator()
	object, err := u.Catalogue.Push(ctx, site, catalogue.Upload{Kind: catalogue.Environment, Name: name, Content: content})
	if err != nil {
		return nil, err
	} else if err := u.Host.Approve(ctx, caller, object.Ref); err != nil { // first, so that no one's `environment: NAME` means one that failed
		return nil, err
	}
	_, err = u.Catalogue.Share(ctx, site, object.Ref, catalogue.Share{With: account.Everyone, Access: catalogue.View}, "")
	return object, err
}

const resetDays = 7

// Reset clears a user's password, and gives a token that signs in as that user, who is told of it. It is refused
// for a database's owner, whose decisions keep the data from administrators too.
func (u Upkeep) Reset(ctx context.Context, caller *account.User, name string) (token *account.Token, _ error) {
	if err := caller.MustAdminister(); err != nil {
		return nil, err
	}
	err := u.DB.Transact(ctx, func(ctx context.Context) error {
		owned, err := records.Value[string](ctx, u.DB, `SELECT name FROM objects WHERE kind = 'database' AND owner = $1`, name)
		if err != nil {
			return err
		} else if owned != "" {
			return fault.New(records.Forbidden, "%s owns the database %s, so only the server's operator can reset that account", name, owned).
				WithHint("ask them for `assay admin user reset %s`", name)
		} else if token, err = u.Accounts.Reset(ctx, caller, name, resetDays); err != nil {
			return err
		}
		return notice.On(u.Platform).Tell(ctx, name, notice.Notice{
			Title: "Your account was reset", Path: "/account/tokens",
			Text: caller.Name + " cleared your password, and was given a token of yours. It opens all your work, and can make more tokens. Set a password, and revoke every token that you did not make.",
		})
	})
	if err == nil {
		u.Log.Warn("account reset", "user", name, "by", caller.Name)
	}
	return token, err
}
