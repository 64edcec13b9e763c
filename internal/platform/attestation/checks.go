package attestation

import (
	"context"

	"assay/internal/platform/records"
)

// Checks reports whether a run is the check of an attestation.
func (as *Attestations) Checks(ctx context.Context, run string) (bool, error) {
	return records.Value[bool](ctx, as.p.DB, `SELECT TRUE FROM attestations WHERE check_run = $1`, run)
}
