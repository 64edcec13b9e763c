package dataset

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"

	"assay/internal/fault"
	"assay/internal/spec"
)

// IDs are the ids in a table's rows, which refer to items elsewhere.
type IDs struct {
	List   []string
	Places []fault.Place

	lines map[string]int
}

// Add refuses an id that is empty, or has come before.
func (ids *IDs) Add(id string, place fault.Place) error {
	if id == "" {
		return fault.At(place, "the id is empty").WithHint("give every row an id")
	} else if first, twice := ids.lines[id]; twice {
		return fault.At(place, "the id %q is also that of line %d", id, first).WithHint("give each item once")
	} else if ids.lines == nil {
		ids.lines = map[string]int{}
	}
	ids.lines[id], ids.List, ids.Places = place.Line, append(ids.List, id), append(ids.Places, place)
	return nil
}

// WholeNumber gives 3 for 3.0, as pandas saves the integers of a column that has had a gap, and for NumPy's 3.0e+00.
// Other text stays as it is.
func WholeNumber(cell string) string {
	if strings.ContainsAny(cell, "eE") && strings.ContainsAny(cell, ".+") {
		if value, err := strconv.ParseFloat(cell, 64); err == nil && value == math.Trunc(value) && math.Abs(value) < 1<<53 {
			return strconv.FormatInt(int64(value), 10)
		}
	}
	whole, zeros, _ := strings.Cut(cell, ".")
	if digits := strings.TrimPrefix(whole, "-"); digits == "" || zeros == "" || strings.Trim(digits, "0123456789")+strings.Trim(zeros, "0") != "" {
		return cell
	}
	return whole
}

// lostZeros gives a hint if an unknown id is a known one without its leading zeros.
func lostZeros(id string, known func(id string) bool) string {
	const mostDigits = 20
	for padded := "0" + WholeNumber(id); len(padded) <= mostDigits && strings.Trim(padded, "0123456789") == ""; padded = "0" + padded {
		if known(padded) {
			return fmt.Sprintf("there is %q: a spreadsheet drops such zeros unless the column is formatted as text", padded)
		}
	}
	return ""
}

// Check has ids looked up, and gives a refusal the line of the first that is unknown.
// Where they are not found as they are written, it reads 3.0 as 3.
func (ids *IDs) Check(find func(ids []string) ([]int32, error)) error {
	_, err := find(ids.List)
	if err == nil || fault.From(err).Code != fault.Invalid || fault.From(err).Place.File != "" {
		return err
	}
	known := func(id string) bool {
		_, err := find([]string{id})
		return err == nil
	}
	if i := slices.IndexFunc(ids.List, func(id string) bool { return WholeNumber(id) != id }); i >= 0 && !known(ids.List[i]) {
		written := *ids
		*ids = IDs{}
		for i, id := range written.List {
			if err := ids.Add(WholeNumber(id), written.Places[i]); err != nil {
				return err
			}
		}
		return ids.Check(find)
	}
	first := sort.Search(len(ids.List), func(last int) bool {
		_, err := find(ids.List[:last+1])
		return err != nil
	})
	placed := *fault.From(err)
	placed.Place, placed.Hint = ids.Places[first], cmp.Or(lostZeros(ids.List[first], known), placed.Hint)
	return &placed
}

// ReadIDs reads a list of items: the column of the given name, or the only one, whose header may be left out.
func ReadIDs(file spec.Table, name string) (ids IDs, warnings []string, _ error) {
	unnamed := file
	unnamed.Options.Header = new(false)
	header, err := Header(unnamed)
	if err == nil && len(header) == 1 && file.Options.Header == nil {
		file = unnamed
	} else if header, err = Header(file); err != nil {
		return ids, nil, err
	}
	column, err := findColumn(spec.Text{Value: name, Place: file.Path.Place}, header)
	if err != nil && len(header) > 1 {
		return ids, nil, fault.From(err).WithHint("name the column of ids with `--id`; it has: %s", strings.Join(header, ", "))
	}
	file.Options.Text = header
	cells, err := OpenCells(file)
	if err != nil {
		return ids, nil, err
	}
	err = cells.Each([]int{column}, func(cells []string, place fault.Place) error {
		if len(header) == 1 && ids.List == nil && MatchColumn(name, cells) == 0 {
			return nil
		}
		return ids.Add(cells[0], place)
	})
	if err == nil && ids.List == nil {
		err = noRows(file.Path.Value)
	}
	return ids, cells.Warnings, err
}
