package dataset

import (
	"errors"
	"io"
	"strings"

	"github.com/parquet-go/jsonlite"

	"assay/internal/dataset/sheet"
	"assay/internal/fault"
	"assay/internal/format"
	"assay/internal/spec"
)

// jsonTable is JSON Lines: one object on each line.
type jsonTable struct {
	path     spec.Text
	encoding string
}

func (t jsonTable) each(row func(*jsonlite.Value, fault.Place) error) error {
	lines, err := sheet.OpenLines(t.path, t.encoding)
	if err != nil {
		return err
	}
	defer lines.Close()
	for {
		line, err := lines.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case strings.TrimSpace(line) == "":
			continue
		}
		value, err := parseJSON(line)
		if err == nil && value.Kind() != jsonlite.Object {
			err = errors.New("it is another kind of value")
		}
		if err != nil {
			return fault.At(lines.Place(), "this line is not a JSON object: %.200s", err).WithHint("JSON Lines has one whole object on each line")
		}
		if err := row(value, lines.Place()); err != nil {
			return err
		}
	}
}

func (t jsonTable) survey(*spec.Database) (Survey, []string, error) {
	var rows jsonShape
	err := t.each(func(value *jsonlite.Value, place fault.Place) error {
		if err := rows.add(value); err != nil {
			return fault.At(place, "%w", err)
		}
		return nil
	})
	if err == nil && len(rows.names) == 0 {
		err = fault.At(fault.Place{File: t.path.Value}, "the table has no rows")
	}
	if err != nil {
		return Survey{}, nil, err
	}
	return Survey{Columns: rows.format().Fields}, nil, nil
}

func (t jsonTable) cursor(survey Survey) cursor {
	return &jsonCursor{table: t, columns: survey.Columns}
}

type jsonCursor struct {
	table   jsonTable
	columns []format.Field
	cells   []*jsonlite.Value
	at      fault.Place
}

func (c *jsonCursor) encoder(column int, t *format.Type) encoder {
	return func(dst []byte) ([]byte, error) { return appendJSON(dst, t, c.cells[column]) }
}

func (c *jsonCursor) run(row func() error) error {
	c.cells = make([]*jsonlite.Value, len(c.columns))
	places := map[string]int{}
	for i, column := range c.columns {
		places[column.Name] = i
	}
	return c.table.each(func(object *jsonlite.Value, place fault.Place) error {
		c.at = place
		clear(c.cells)
		for name, value := range object.Object {
			i, ok := places[name]
			if !ok {
				return changed(place.File)
			}
			c.cells[i] = value
		}
		return row()
	})
}

func (c *jsonCursor) place() (fault.Place, int) { return c.at, 0 }
