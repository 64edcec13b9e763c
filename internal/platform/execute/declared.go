package execute

import (
	"context"

	"assay/internal/platform/catalogue"
	"assay/internal/runner"
	"assay/internal/spec"
)

// Declared gives a block's signature without loading any code: an empty one, where none has been read.
// find gives the algorithm that a name in the experiment stands for.
func (h *Host) Declared(ctx context.Context, block *spec.Block, find func(catalogue.Kind, string) (*catalogue.Object, error)) *runner.Signature {
	if block.Algorithm.Module == "assay" {
		if described, err := builtIn(ctx, block); err == nil {
			return described.Signature
		}
	} else if object, err := find(catalogue.Algorithm, block.Algorithm.File+block.Algorithm.Module); err == nil {
		if signatures, _ := h.Signatures(ctx, object); signatures[block.Algorithm.Function] != nil {
			return signatures[block.Algorithm.Function]
		}
	}
	return &runner.Signature{}
}
