package execute

import (
	"cmp"

	"assay/internal/platform/catalogue"
	"assay/internal/spec"
)

// AlgorithmOf names a block's function as OWNER/NAME/VERSION:FUNCTION or assay:NAME.
func (j *Job) AlgorithmOf(block *spec.Block) string {
	named := block.Algorithm
	if object, err := j.Experiment.Part(catalogue.Algorithm, cmp.Or(named.File, named.Module)); err == nil {
		return object.String() + ":" + named.Function
	}
	return named.Module + ":" + named.Function
}
