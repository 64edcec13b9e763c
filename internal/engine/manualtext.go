package engine

import (
	"os"
	"path/filepath"
	"strings"

	"assay/internal/dataset"
	"assay/internal/engine/recipe"
	"assay/internal/fault"
	"assay/internal/format"
	"assay/internal/spec"
)

var truths = map[string]bool{"true": true, "yes": true, "1": true, "false": false, "no": false, "0": false}

// ParseManual reads a value as a person types it: text as it is, the path of an image, array or file
// from folder, and anything else as JSON.
func ParseManual(text, folder string, t *format.Type) ([]byte, error) {
	if t.Kind == format.Optional {
		if text == "" || text == "null" {
			return format.AppendCount(nil, 0), nil
		}
		row, err := ParseManual(text, folder, t.Elem)
		return append(format.AppendCount(nil, 1), row...), err
	}
	var value any = text
	if t.Kind == format.File || t.IsArray() && !strings.HasPrefix(strings.TrimSpace(text), "[") {
		if !filepath.IsAbs(text) {
			text = filepath.Join(folder, text)
		}
		return readManualFile(text, t)
	} else if t.Kind == format.Bool {
		if truth, known := truths[strings.ToLower(strings.TrimSpace(text))]; known {
			value = truth
		}
	} else if t.Kind != format.String {
		value = recipe.FromJSON([]byte(text))
	}
	row, err := format.Append(nil, t, value)
	if err != nil {
		return nil, fault.New(fault.Invalid, "%.60q is no %s: %w", text, t, err).WithHint("write a number, true or false, or JSON")
	}
	return row, nil
}

// readManualFile takes a painted image as a mask where bools are wanted: whatever is not black is true.
func readManualFile(path string, t *format.Type) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.New(fault.Invalid, "cannot read the value: %w", err).WithHint("give a file's path, or nested lists as JSON")
	} else if !t.IsArray() || t.Elem == nil || t.Elem.Kind != format.Bool || format.Suffix(path) == ".npy" {
		return dataset.DecodeFile(t, path, content)
	}
	row, err := dataset.DecodeFile(format.Of(format.Image), path, content)
	if err != nil {
		return nil, err
	}
	image, _ := format.ReadArray(format.Of(format.Image), row, nil)
	mask := format.NDArray{Kind: format.Bool, Shape: image.Shape[:2], Data: make([]byte, image.Shape[0]*image.Shape[1])}
	channels := image.Len() / max(1, len(mask.Data))
	for i := range image.Len() {
		isAlpha := channels%2 == 0 && i%channels == channels-1
		if lit := format.Float(image.Kind, image.At(i)) != 0; lit && !isAlpha {
			mask.Data[i/channels] = 1
		} else if !lit && isAlpha {
			mask.Data[i/channels] = 0
		}
	}
	return format.Append(nil, t, mask)
}

// ReadManual reads values from a table with the columns "id" and name, or with two columns of which one is so named.
func ReadManual(path, name string, t *format.Type) (ids []string, rows [][]byte, _ error) {
	file := spec.Text{Value: path, Place: fault.Place{File: path}}
	header, cells, lines, err := dataset.ReadCells(file)
	if err != nil {
		return nil, nil, err
	}
	id, value := dataset.MatchColumn("id", header), dataset.MatchColumn(name, header)
	if len(header) == 2 && max(id, value) >= 0 {
		if id < 0 {
			id = 1 - value
		}
		value = 1 - id
	} else if id < 0 || value < 0 {
		return nil, nil, fault.At(file.Place, "it needs the columns id and %s, and has: %s", name, strings.Join(header, ", ")).WithHint("add a header, or rename its columns")
	}
	var numbers [][]byte
	if t.Kind.Numeric() || t.Kind == format.Optional && t.Elem.Kind.Numeric() {
		if numbers, err = readNumbers(file, header[value], t); err != nil {
			return nil, nil, fault.From(err).WithHint("give each row a plain number, or leave its cell empty")
		}
	}
	for i, line := range cells {
		var row []byte
		switch {
		case t.Kind != format.Optional && strings.TrimSpace(line[value]) == "":
			continue // not filled in yet
		case numbers == nil:
			row, err = ParseManual(line[value], filepath.Dir(path), t)
		case t.Kind == format.Optional:
			row = numbers[i]
		default:
			if _, row = format.Count(numbers[i]); len(row) == 0 {
				err = fault.New(fault.Invalid, "%.60q is no %s", line[value], t).WithHint("write a number, or leave the cell empty")
			}
		}
		if err != nil {
			located := *fault.From(err)
			located.Place = fault.Place{File: path, Line: lines[i]}
			return nil, nil, &located
		}
		ids, rows = append(ids, line[id]), append(rows, row)
	}
	return ids, rows, nil
}

// readNumbers reads a column as a database would, with its locale's decimal point. Its rows are optional.
func readNumbers(file spec.Text, column string, t *format.Type) (rows [][]byte, _ error) {
	if t.Kind != format.Optional {
		t = format.OptionalOf(t)
	}
	source, err := dataset.Open(&spec.Database{
		Path: file.Value, Tables: []spec.Table{{Path: file}}, Columns: []spec.Column{{Name: spec.Text{Value: column, Place: file.Place}, Type: t}},
	})
	if err != nil {
		return nil, err
	}
	schema, err := source.Schema()
	if err != nil {
		return nil, err
	}
	err = source.Read(schema, []string{column}, func(batch dataset.Batch) error {
		for _, row := range batch[0] {
			rows = append(rows, append([]byte(nil), row...))
		}
		return nil
	})
	return rows, err
}
