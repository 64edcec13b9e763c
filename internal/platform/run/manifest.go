package run

import (
	"errors"

	"assay/internal/engine"
	"assay/internal/fault"
)

// Manifest gives an ended run in the form of a local one, with its faults as one error.
func (r *Run) Manifest() (*engine.Manifest, error) {
	manifest := &engine.Manifest{
		ID: r.ID, Status: engine.Status(r.State), Experiment: r.Request.Experiment, Protocol: r.Request.Protocol, Settings: r.Request.Settings,
	}
	if r.Outcome == nil {
		manifest.Status = engine.Interrupted
		return manifest, fault.New(fault.Failed, "the run was cancelled")
	}
	manifest.Results, manifest.Blocks, manifest.Seconds = r.Outcome.Results, r.Outcome.Blocks, r.Outcome.Seconds
	faults := make([]error, len(r.Outcome.Errors))
	for i, each := range r.Outcome.Errors {
		faults[i] = each
	}
	return manifest, errors.Join(faults...)
}
