package tags

import (
	"log/slog"
	"strings"
	"testing"

	"assay/internal/engine/ledger"
	"assay/internal/platform"
	"assay/internal/platform/account"
)

func TestAUserHasSoManyTagsAndManualValues(t *testing.T) {
	ctx := t.Context()
	p, err := platform.Open(ctx, t.TempDir(), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	ann := &account.User{Name: "ann"}
	if _, err := p.Accounts.Add(ctx, account.Operator(), account.Newcomer{Name: ann.Name}, false); err != nil {
		t.Fatal(err)
	}
	fill := func(count int, insert string) {
		if err := p.DB.Exec(ctx, `WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < $1) `+insert+` FROM up`, count); err != nil {
			t.Fatal(err)
		}
	}
	refused := func(err error, want string) {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %s", err, want)
		}
	}
	fill(mostEach-1, `INSERT INTO item_tags SELECT 'ann', 'other', n, 'seen'`)
	if err := Of(p, ann, "faces").Set(ctx, "a", "blurry", true); err != nil {
		t.Fatal(err)
	}
	refused(Of(p, ann, "faces").Set(ctx, "b", "blurry", true), "20000 tags")

	for count, bytes := range map[int]string{50_000: "0", 512: "1048576"} {
		if err := p.DB.Exec(ctx, `DELETE FROM manual_values`); err != nil {
			t.Fatal(err)
		}
		fill(count, `INSERT INTO manual_values SELECT n, 'ann', 'other', 'mask', 'bool', n, TRUE, n, '', 0, `+bytes+`, ''`)
		refused(p.Host.SetManual(ctx, ann, "faces", "mask", &ledger.Portable{ID: "a", Row: []byte{1}}), "50,000 manual values of 512 MiB")
	}
}
