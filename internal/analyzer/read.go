package analyzer

import (
	"cmp"
	"math"

	"assay/internal/format"
)

const (
	scalarTypeName = "assay.scalar"
	longestVector  = 1000 // a longer array is data, not something to read
)

// Read gives the results in a valid row of any type. What is no scalar, table or plot is skipped.
func Read(t *format.Type, row []byte) (*Results, error) {
	r := reader{Results: &Results{}, names: namer{}}
	if err := r.read("", t, row); err != nil {
		return nil, err
	}
	return r.Results, nil
}

type reader struct {
	*Results
	names namer
}

func isScalar(t *format.Type) bool {
	kind := unwrapped(t).Kind
	return kind == format.String || isReal(kind)
}

func cellOf(t *format.Type, row []byte) any {
	value := format.Decode(t, row)
	if number, ok := value.(uint64); ok {
		if number > math.MaxInt64 {
			return float64(number)
		}
		return int64(number)
	}
	return value
}

func dotted(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

func (r reader) read(path string, t *format.Type, row []byte) error {
	name := cmp.Or(path, "value")
	switch {
	case isScalar(t):
		r.Scalars = append(r.Scalars, Scalar{r.names.unique(name), cellOf(t, row)})
	case t.Kind == format.Optional:
		if count, value := format.Count(row); count > 0 {
			return r.read(path, t.Elem, value)
		}
	case t.Kind == format.Record && t.Name == PlotType.Name:
		return r.readPlot(name, t, row)
	case t.Kind == format.Record:
		for i, field := range format.Splitter(t)(nil, row) {
			if err := r.read(dotted(path, t.Fields[i].Name), t.Fields[i].Type, field); err != nil {
				return err
			}
		}
	case t.Kind == format.List && t.Elem.Kind == format.Record && t.Elem.Name == scalarTypeName:
		return r.readScalars(path, t, row)
	case t.Kind == format.List && t.Elem.Kind == format.Record:
		r.readTable(name, t, row)
	case t.Kind == format.List && isScalar(t.Elem):
		if count, _ := format.Count(row); count <= longestVector {
			elements := format.Splitter(t)(nil, row)
			r.addVector(name, count, func(i int) any { return cellOf(t.Elem, elements[i]) })
		}
	case t.Kind == format.Array:
		if array := readVector(t, row); len(array.Shape) == 1 && isReal(array.Kind) && array.Len() <= longestVector {
			r.addVector(name, array.Len(), func(i int) any { return cellOf(format.Of(array.Kind), array.At(i)) })
		}
	}
	return nil
}

func (r reader) readPlot(name string, t *format.Type, row []byte) error {
	if t.String() != PlotType.String() {
		return invalid("the result %q is %s, but a plot is %s", name, t, PlotType)
	}
	p, err := ReadPlot(row)
	if err != nil {
		return invalid("the result %q: %w", name, err)
	}
	r.Plots = append(r.Plots, Figure{r.names.unique(name), p})
	return nil
}

// readScalars expands a list of {name, value}: results whose names are known only once they are computed.
func (r reader) readScalars(path string, t *format.Type, row []byte) error {
	name, value := t.Elem.FieldIndex("name"), t.Elem.FieldIndex("value")
	if name < 0 || value < 0 || t.Elem.Fields[name].Type.Kind != format.String {
		return invalid("%s needs a string name and a value", t.Elem)
	}
	split := format.Splitter(t.Elem)
	for _, element := range format.Splitter(t)(nil, row) {
		fields := split(nil, element)
		if err := r.read(dotted(path, string(format.Text(fields[name]))), t.Elem.Fields[value].Type, fields[value]); err != nil {
			return err
		}
	}
	return nil
}

func (r reader) addVector(name string, count int, cell func(int) any) {
	table := Table{Name: r.names.unique(name), Columns: []string{"index", "value"}}
	for i := range count {
		table.Rows = append(table.Rows, Row{int64(i), cell(i)})
	}
	r.Tables = append(r.Tables, table)
}

func (r reader) readTable(name string, t *format.Type, row []byte) {
	columns, cells := flatten("", t.Elem)
	if len(columns) == 0 {
		return
	}
	table := Table{Name: r.names.unique(name), Columns: columns}
	for _, element := range format.Splitter(t)(nil, row) {
		table.Rows = append(table.Rows, cells(nil, element))
	}
	r.Tables = append(r.Tables, table)
}

// flatten names the scalars within t, and gives a function that appends their values.
func flatten(path string, t *format.Type) (columns []string, cells func(Row, []byte) Row) {
	if isScalar(t) {
		return []string{path}, func(to Row, row []byte) Row { return append(to, cellOf(t, row)) }
	}
	if t.Kind != format.Record || t.Name == PlotType.Name {
		return nil, func(to Row, _ []byte) Row { return to }
	}
	split, parts := format.Splitter(t), make([]func(Row, []byte) Row, len(t.Fields))
	for i, field := range t.Fields {
		var inner []string
		inner, parts[i] = flatten(dotted(path, field.Name), field.Type)
		columns = append(columns, inner...)
	}
	return columns, func(to Row, row []byte) Row {
		for i, field := range split(nil, row) {
			to = parts[i](to, field)
		}
		return to
	}
}
