package web

import (
	"slices"
	"strings"

	"assay/internal/engine"
	"assay/internal/plot"
	"assay/internal/sweep"
)

func init() {
	links = append(links, link{Label: "Sweeps", Path: "/sweeps", order: 20, audience: local})
	pages = append(pages,
		page{path: "/sweeps", audience: local, section: "Sweeps", show: stored(showSweeps)},
		page{path: "/sweeps/{id}", audience: local, section: "Sweeps", show: stored(showSweep)},
	)
}

func showSweeps(v *visit, w *engine.Workspace) error {
	all, err := sweep.Recorded(w.Records)
	if err != nil {
		return err
	}
	for id, definition := range all {
		definition.Experiment = v.workspace.relative(definition.Experiment)
		all[id] = definition
	}
	return v.show("workspace_sweeps", "Sweeps", all)
}

func showSweep(v *visit, w *engine.Workspace) error {
	id := v.r.PathValue("id")
	definition, err := sweep.Find(w.Records, id)
	if err != nil {
		return err
	}
	trials, best, err := sweep.LastTrials(w.Engine, id)
	if err != nil {
		return err
	}
	objective, list, points := definition.Objective(), &runList{}, plot.Series{Kind: plot.Scatter}
	d := data{"ID": id, "Definition": definition, "File": v.workspace.relative(definition.Experiment), "Trials": list}
	for _, trial := range trials {
		row := v.workspace.rowOf(trial.Run)
		row.Name = "Trial " + number(trial.Number)
		for _, scalar := range trial.Scalars() {
			if value, isNumber := scalar.Value.(float64); isNumber && strings.HasSuffix("."+scalar.Name, "."+objective) {
				row.Headline, points.X, points.Y = objective+" "+number(value), append(points.X, float64(trial.Number)), append(points.Y, value)
			}
		}
		if list.Rows = append(list.Rows, row); row.ID == best {
			d["Best"] = row
		}
	}
	if slices.Reverse(list.Rows); points.X != nil {
		d["Plot"] = &plot.Plot{X: plot.Axis{Label: "trial"}, Y: plot.Axis{Label: objective}, Series: []plot.Series{points}}
	}
	return v.show("workspace_sweep", id, d)
}
