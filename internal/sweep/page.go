package sweep

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"strconv"

	"assay/internal/plot"
)

//go:embed page.html
var pageTemplate string

type pageTable struct {
	Header []string
	Rows   []pageRow
}

type pageRow struct {
	Class string
	Cells []string
}

type pageFigure struct {
	Title  string
	Source template.URL
}

// Page writes one HTML file that needs no other, and runs no script.
func (v View) Page(w io.Writer) error {
	page := struct {
		View
		Name, Summary       string
		Objectives, Curves  []pageFigure
		MeanTable, AllTable pageTable
	}{View: v, Name: filepath.Base(v.Experiment), Summary: v.summary(), AllTable: v.trialTable()}
	if rows, best := v.MeanRows(); rows != nil {
		page.MeanTable.Header = rows[0]
		for _, row := range rows[1:] {
			page.MeanTable.Rows = append(page.MeanTable.Rows, pageRow{Cells: row})
		}
		if best > 0 {
			page.MeanTable.Rows[best-1].Class = "best"
		}
	}
	var curves []*plot.Plot
	var err error
	if v.ctx.Err() == nil && v.options.Elsewhere == nil { // else the values cannot be read
		curves, err = v.curves()
	}
	if err == nil {
		page.Curves, err = drawn(curves)
	}
	if err == nil {
		page.Objectives, err = drawn(v.objectivePlots())
	}
	if err != nil {
		return err
	}
	return template.Must(template.New("page").Parse(pageTemplate)).Execute(w, page)
}

func (v View) summary() string {
	text := fmt.Sprintf("%s: %d trials by %s search", v.ID, len(v.Trials), v.Method)
	switch {
	case v.Maximize != "":
		text += ", to maximize " + v.Maximize
	case v.Minimize != "":
		text += ", to minimize " + v.Minimize
	case v.Better != "":
		text += ", ranked by a comparison function"
	}
	return text + "."
}

func (v View) trialTable() pageTable {
	results, best := v.Results(), v.Best()
	table := pageTable{Header: append(append([]string{"trial"}, v.Header(results)...), "run", "note")}
	for _, trial := range v.Trials {
		row, note := pageRow{}, trial.Problem()
		if trial == best && len(v.options.Average) == 0 {
			row.Class, note = "best", "best"
		} else if note != "" {
			row.Class = "failed"
		} else if trial.Picked {
			note = "picked by hand"
		}
		row.Cells = append(append([]string{strconv.Itoa(trial.Number)}, v.Cells(trial, results)...), trial.Hash(), note)
		table.Rows = append(table.Rows, row)
	}
	return table
}

func drawn(plots []*plot.Plot) (figures []pageFigure, _ error) {
	for _, each := range plots {
		var svg bytes.Buffer
		if err := plot.Draw(each, "svg", &svg); err != nil {
			return nil, err
		}
		figures = append(figures, pageFigure{each.Title, template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg.Bytes()))})
	}
	return figures, nil
}
