package challenge

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"assay/internal/dataset"
	"assay/internal/fault"
	"assay/internal/format"
	"assay/internal/spec"
)

const (
	predictionsFile = "predictions.csv"
	mostColumns     = 10_000
)

func isTable(name string) bool {
	return slices.Contains([]string{".csv", ".tsv", ".txt", ".xlsx", ".jsonl", ".json"}, format.Suffix(name))
}

// cleaning bounds the server's memory: tables are read one at a time.
var cleaning sync.Mutex

// cleanPredictions rewrites an entrant's table as plain CSV, so that the organiser's code meets one form.
// It has the columns of the organiser's own file, sample, if that has any. A doubt is refused, since an entry costs budget.
func cleanPredictions(name string, content, sample []byte, settings map[string]string) ([]byte, error) {
	options, err := spec.ParseTableOptions(settings)
	if err != nil {
		return nil, err
	}
	options.Strict, options.MostBytes = true, MostBytes
	cleaning.Lock()
	defer cleaning.Unlock()
	folder, err := os.MkdirTemp("", "assay-entry")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "entry"+format.Suffix(name))
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return nil, err
	}
	wanted, _ := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(sample, []byte("\ufeff")))).Read()
	clean, err := asCSV(spec.Table{Path: spec.Text{Value: path}, Options: options}, wanted)
	if err != nil && fault.From(err).Code == fault.Invalid {
		told := *fault.From(err)
		told.Message, told.Place.File = strings.Replace(told.Message, filepath.Base(path), name, 1), name
		if strings.HasPrefix(told.Message, name) {
			told.Place = fault.Place{}
		}
		return nil, &told
	}
	return clean, err
}

func asCSV(file spec.Table, wanted []string) ([]byte, error) {
	if header, err := dataset.Header(file); err != nil {
		return nil, err
	} else if len(header) > mostColumns {
		return nil, fault.New(fault.Invalid, "there are more than %d columns, the limit for predictions", mostColumns)
	}
	table, err := dataset.OpenCells(file)
	if err != nil {
		return nil, err
	} else if len(wanted) == 0 {
		wanted = table.Header
	}
	columns := make([]int, len(wanted))
	for i, name := range wanted {
		if columns[i] = i; i < len(table.Header) && table.Header[i] == name {
			continue
		} else if columns[i] = dataset.MatchColumn(name, table.Header); columns[i] < 0 {
			return nil, fault.New(fault.Invalid, "there is no column %q", name).WithHint("predictions have the columns: %s", strings.Join(wanted, ", "))
		}
	}
	var clean bytes.Buffer
	var keys dataset.IDs
	writer := csv.NewWriter(&clean)
	err = cmp.Or(writer.Write(wanted), table.Each(columns, func(cells []string, place fault.Place) error {
		if clean.Len() > MostBytes {
			return errTooLarge
		} else if len(cells) > 1 {
			if err := keys.Add(strings.Join(cells[:len(cells)-1], ","), place); err != nil {
				return err
			}
		}
		return writer.Write(cells)
	}))
	writer.Flush()
	return clean.Bytes(), err
}
