package engine

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"assay/internal/digest"
	"assay/internal/engine/graph"
	"assay/internal/engine/recipe"
	"assay/internal/fault"
	"assay/internal/store"
)

// Run runs an experiment and records it. There is a manifest, beside any error, once work has begun.
// after, if not nil, may read more from the plan of a run that succeeded.
func (m *Moment) Run(request Request, after func(*Plan) error) (manifest *Manifest, err error) {
	started := time.Now()
	err = m.With(request, false, func(plan *Plan) error {
		err := plan.Evaluate()
		manifest = newManifest(request, plan, manifest)
		if err == nil {
			manifest.Results, err = plan.Results(false)
		}
		if err == nil {
			err = Failure(plan.Nodes()...)
		}
		if err == nil && after != nil {
			err = after(plan)
		}
		var unsaved error
		manifest.Snapshot, unsaved = m.keepSnapshot(request, plan)
		return cmp.Or(err, unsaved)
	})
	if manifest == nil {
		return nil, err
	}
	manifest.Status, manifest.Started, manifest.Seconds = Succeeded, started, time.Since(started).Seconds()
	if err != nil && m.ctx.Err() != nil {
		manifest.Status, err = Interrupted, fault.New(fault.Failed, "interrupted").WithHint("run again to go on; finished values are kept")
	} else if err != nil {
		manifest.Status = Failed
	}
	text, unsaved := json.Marshal(manifest)
	if unsaved == nil {
		unsaved = m.Records.SaveRun(store.Run{ID: manifest.ID, Experiment: manifest.Experiment, Manifest: string(text)}, started)
	}
	return manifest, cmp.Or(err, unsaved)
}

// Hash is the same for plans that must give the same results.
func (p *Plan) Hash() string {
	parts := []string{p.Database.Identity, strconv.FormatInt(p.Seed, 10), strconv.Itoa(p.Limit)}
	if p.Protocol != nil {
		parts = append(parts, p.Protocol.Identity)
	}
	for _, target := range p.Targets {
		if parts = append(parts, target.Node.ID); p.Manual[target.Node.Name] != nil {
			parts = append(parts, p.Manual[target.Node.Name].Version())
		}
	}
	return digest.Content(digest.Of(parts...)).String()[:12]
}

// A database of more files than this is a folder of items, whose digests would swamp the manifest.
const mostTables = 16

// newManifest adds in the work of an earlier attempt, if there was one.
func newManifest(request Request, plan *Plan, earlier *Manifest) *Manifest {
	experiment := request.Experiment
	manifest := &Manifest{
		Hash: plan.Hash(), Experiment: experiment.Path, Settings: request.Settings, Seed: experiment.Seed, Limit: request.Limit,
		Data: Data{File: experiment.Database.Path, Database: plan.Database.Identity, Files: len(plan.Database.Files)}, Results: []Result{},
	}
	manifest.ID = manifest.Hash + "-" + strings.ToLower(rand.Text()[:6])
	if plan.Protocol != nil {
		manifest.Protocol, manifest.Data.Protocol = plan.Protocol.Name.Value, plan.Protocol.Identity
	}
	if files := plan.Database.Files; len(files) <= mostTables {
		manifest.Data.Tables = map[string]digest.Content{}
		for _, file := range files {
			name, _ := filepath.Rel(filepath.Dir(experiment.Database.Path), file.Path)
			manifest.Data.Tables[name] = file.Content
		}
	}
	manifest.Blocks = plan.Reports()
	for i := 0; earlier != nil && i < len(earlier.Blocks); i++ {
		report, before := manifest.Blocks[i], earlier.Blocks[i]
		report.Computed, report.Cached = report.Computed+before.Computed, max(0, report.Cached-before.Computed)
		report.Seconds += before.Seconds
	}
	return manifest
}

// Reports sums up each block's nodes.
func (p *Plan) Reports() (reports []*BlockReport) {
	byBlock := map[*graph.Block]*BlockReport{}
	for _, block := range p.Blocks {
		report := &BlockReport{Name: block.Name.Value, Algorithm: block.Block.Algorithm.Value, Software: block.Algorithm.Signature.Software}
		if description := block.Algorithm.Description; description != nil && description.Environment != nil {
			report.Environment, _ = json.Marshal(description.Environment)
		}
		reports, byBlock[block] = append(reports, report), report
	}
	for _, n := range p.Nodes() {
		report := byBlock[n.Block]
		if report == nil {
			continue
		}
		report.Add(n.Report.Tally)
		report.Seconds += n.Report.Time.Seconds()
		report.PeakMemory, report.Isolation = max(report.PeakMemory, n.Report.Usage.PeakMemory), cmp.Or(n.Report.Usage.Isolation, report.Isolation)
		report.Recipes = appendNew(report.Recipes, n.Recipe.Digest.String())
		report.Failures, report.Stopped = append(report.Failures, failuresOf(n)...), cmp.Or(report.Stopped, n.Report.Stopped)
		if len(n.Function.Params) > 0 {
			report.Params = recipe.JSON(n.Function.Params)
		}
	}
	return reports
}
