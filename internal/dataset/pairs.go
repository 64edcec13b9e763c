package dataset

import (
	"slices"
	"strings"

	"assay/internal/dataset/sheet"
	"assay/internal/fault"
	"assay/internal/spec"
)

// ReadPairs reads a trial list: two columns of ids, cut by any usual separator or by spaces.
// It gives the pairs, and the line of each.
//
// Only the ids can tell whether there is a header, so known says whether a side (0 or 1) has an id.
// The rows above the first that has a known id are a title and a header; an unknown id after that is an error.
func ReadPairs(path spec.Text, known func(side int, id string) bool) (pairs [][2]string, lines []int, err error) {
	options := spec.TableOptions{Header: new(false)}
	r, err := sheet.Open(path, options)
	if err == nil && len(r.Header) == 1 {
		r.Close()
		options.Separator = "space"
		r, err = sheet.Open(path, options)
	}
	if err != nil {
		return nil, nil, err
	}
	defer r.Close()
	if len(r.Header) != 2 {
		return nil, nil, fault.At(r.Place(), "a list of pairs has two columns of ids, but this has %d", len(r.Header)).
			WithHint("give each row one id of each side and nothing else; labels come from the database")
	}
	headed := false
	err = eachRow(r, func(cells []string) error {
		first, second := known(0, cells[0]), known(1, cells[1])
		switch {
		case first && second:
			pairs, lines = append(pairs, [2]string(cells)), append(lines, r.Place().Line)
		case pairs == nil && !first && !second && (cells[1] == "" || !headed && !slices.ContainsFunc(cells, looksLikeID)):
			headed = headed || cells[1] != ""
		case first:
			return fault.At(r.Place(), "the second side has no id %q", cells[1])
		default:
			return fault.At(r.Place(), "the first side has no id %q", cells[0])
		}
		return nil
	})
	if err == nil && pairs == nil {
		err = fault.At(fault.Place{File: path.Value}, "the list has no pairs")
	}
	return pairs, lines, err
}

// looksLikeID tells a mistyped first pair from a header, whose names have at most one digit, as in id1.
func looksLikeID(cell string) bool {
	stem := strings.TrimRight(cell, "0123456789")
	return stem == "" || len(cell)-len(stem) > 1 || strings.ContainsAny(stem, "0123456789/")
}
