package dataset

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"assay/internal/dataset/sheet"
	"assay/internal/fault"
	"assay/internal/format"
	"assay/internal/spec"
)

// sheetTable is a CSV file, one of its kin, or a workbook.
type sheetTable struct {
	path    spec.Text
	options spec.TableOptions
}

func eachRow(r *sheet.Reader, row func(cells []string) error) error {
	for {
		cells, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = row(cells)
		}
		if err != nil {
			return err
		}
	}
}

func (t sheetTable) survey(db *spec.Database) (Survey, []string, error) {
	r, err := sheet.Open(t.path, t.options)
	if err != nil {
		return Survey{}, nil, err
	}
	defer r.Close()
	columns, lastStart := make([]evidence, len(r.Header)), ""
	dates := make([]dateEvidence, len(r.Header))
	for _, name := range keptAsWritten(db) {
		if i := MatchColumn(name.Value, r.Header); i >= 0 {
			dates[i].settled = true
		}
	}
	err = eachRow(r, func(cells []string) error {
		line := r.Place().Line
		lastStart = cells[0]
		for i, cell := range cells {
			if columns[i].add(cell, line); !dates[i].settled {
				dates[i].add(cell, line)
			}
		}
		return nil
	})
	if err != nil {
		return Survey{}, nil, err
	}
	voters := slices.Clone(columns)
	for _, c := range db.Columns {
		if i := MatchColumn(c.Name.Value, r.Header); i >= 0 && len(c.From) == 0 && c.Type != nil && !present(c.Type).Kind.Numeric() {
			voters[i] = evidence{dot: sawText, comma: sawText}
		}
	}
	point, err := t.decimalPoint(voters, r)
	if err != nil {
		return Survey{}, nil, err
	}
	survey, warnings, file := Survey{Point: point}, r.Warnings, filepath.Base(t.path.Value)
	if point == ',' && r.Separator == ',' && t.options.Decimal == "" {
		warnings = append(warnings, file+": commas within quoted numbers were taken for decimal points; `decimal: \",\"` confirms it")
	}
	for i, name := range r.Header {
		seen := columns[i].under(point)
		survey.Columns = append(survey.Columns, format.Field{Name: name, Type: seen.format()})
		rewrite, warning, err := dates[i].verdict(t.path.Value, name)
		switch e := voters[i]; {
		case err != nil:
			return Survey{}, nil, err
		case warning != "":
			warnings = append(warnings, warning)
		case rewrite:
			survey.Dates = append(survey.Dates, DateColumn{i, dates[i].monthFirst.line > 0})
			if seen&sawNA != 0 {
				survey.Columns[i].Type = (seen | sawEmpty).format()
			}
		case seen&^(sawEmpty|sawNA) == 0:
			survey.Blank = append(survey.Blank, i)
		case e.words > 0 && e.numbers > e.words:
			warnings = append(warnings, fmt.Sprintf("%s:%d: the column %q is read as text because of %.40q; correct that cell, or declare the column as string",
				file, e.wordLine, name, e.word))
		case e.dot&sawNA != 0 && seen&sawText != 0:
			warnings = append(warnings, fmt.Sprintf("%s: the column %q is text, so a cell such as NA is text too; an empty cell is a missing value", file, name))
		}
	}
	if strings.EqualFold(strings.TrimSuffix(lastStart, ":"), "total") {
		warnings = append(warnings, file+": the last row looks like a total, but it is read as an item")
	}
	return survey, warnings, nil
}

// keptAsWritten names the columns whose dates are not rewritten: ids, and those with a declared type.
func keptAsWritten(db *spec.Database) []spec.Text {
	names := slices.Clone(db.ID)
	for _, c := range db.Columns {
		if c.Type != nil && len(c.From) == 0 {
			names = append(names, c.Name)
		}
	}
	return names
}

// decimalPoint settles one decimal point for the file, from the columns that are numbers in only one way.
func (t sheetTable) decimalPoint(columns []evidence, r *sheet.Reader) (byte, error) {
	switch t.options.Decimal {
	case ".", ",":
		return t.options.Decimal[0], nil
	case "":
	default:
		return 0, fault.At(t.path.Place, "%q cannot be a decimal point", t.options.Decimal).WithHint(`use "." or ","`)
	}
	const hint = "add `decimal: \",\"` or `decimal: \".\"`, or declare the column as string"
	dots := slices.IndexFunc(columns, func(e evidence) bool { return e.dot.numeric() && !e.comma.numeric() })
	commas := slices.IndexFunc(columns, func(e evidence) bool { return e.comma.numeric() && !e.dot.numeric() })
	if dots >= 0 && commas >= 0 && r.Separator != ',' {
		return 0, fault.At(fault.Place{File: t.path.Value}, "the column %q has decimal points, but %q has decimal commas", r.Header[dots], r.Header[commas]).WithHint(hint)
	}
	for i, e := range columns {
		if e.doubtful == "" || !e.dot.numeric() || !e.comma.numeric() {
			continue
		}
		// Other columns vouch for a decimal point, but not for a mark between thousands.
		settled := dots >= 0 || commas < 0 && r.Separator != ';'
		if strings.Contains(e.doubtful, ",") {
			settled = commas >= 0 && dots < 0 || dots >= 0 && r.Separator == ','
		}
		if !settled {
			return 0, fault.At(fault.Place{File: t.path.Value, Line: e.doubtfulLine},
				"column %q: %s could have a decimal point or a mark between thousands", r.Header[i], e.doubtful).WithHint(hint)
		}
	}
	if commas >= 0 && dots < 0 {
		return ',', nil
	}
	return '.', nil
}

func (t sheetTable) cursor(survey Survey) cursor {
	return &sheetCursor{textCursor: textCursor{point: survey.Point}, table: t, survey: survey}
}

type sheetCursor struct {
	textCursor
	table  sheetTable
	survey Survey
	reader *sheet.Reader
}

func (c *sheetCursor) run(row func() error) (err error) {
	if c.reader, err = sheet.Open(c.table.path, c.table.options); err != nil {
		return err
	}
	defer c.reader.Close()
	if !slices.Equal(c.reader.Header, format.Names(c.survey.Columns)) {
		return changed(c.table.path.Value)
	}
	dates := make([]dateReader, len(c.survey.Dates))
	for i, column := range c.survey.Dates {
		dates[i].monthFirst = column.MonthFirst
	}
	return eachRow(c.reader, func(cells []string) error {
		for i, column := range c.survey.Dates {
			cells[column.Index] = dates[i].iso(cells[column.Index]) // what is no date is missing, or the survey had said so
		}
		c.cells = cells
		return row()
	})
}

func (c *sheetCursor) place() (fault.Place, int) { return c.reader.Place(), 0 }

func changed(path string) error {
	return fault.At(fault.Place{File: path}, "the file changed while it was being read").WithHint("run again")
}

// ReadCells reads the whole of a small sheet that has a header, with the line of each row.
func ReadCells(path spec.Text) (header []string, rows [][]string, lines []int, err error) {
	r, err := sheet.Open(path, spec.TableOptions{Header: new(true)})
	if err != nil {
		return nil, nil, nil, err
	}
	defer r.Close()
	err = eachRow(r, func(cells []string) error {
		rows, lines = append(rows, slices.Clone(cells)), append(lines, r.Place().Line)
		return nil
	})
	return r.Header, rows, lines, err
}
