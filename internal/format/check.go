package format

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"
)

// Check says whether a row from Column is a valid value of t. A column's buffers guarantee only
// the physical layout, and they may come from untrusted code.
func Check(t *Type, row []byte) error {
	_, err := check(t, row)
	return err
}

func check(t *Type, row []byte) (rest []byte, err error) {
	switch t.Kind {
	case Bool:
		return row[1:], checkBools(row[:1])
	case String, Bytes, Opaque:
		text, rest := cutText(row)
		if t.Kind == String && !utf8.Valid(text) {
			return nil, errors.New("a string is not valid UTF-8")
		}
		return rest, nil
	case File:
		suffix, row := cutText(row)
		if !plainSuffix(string(suffix)) {
			return nil, fmt.Errorf("%.40q is not a file suffix", suffix)
		}
		_, rest := cutText(row)
		return rest, nil
	case Array, Image:
		var shape [4]int
		array, rest := ReadArray(t, row, shape[:])
		return rest, checkArray(t, array)
	case List, Optional:
		count, rest := Count(row)
		if t.Kind == Optional && count > 1 {
			return nil, errors.New("an optional holds several values")
		}
		for i := 0; i < count && err == nil; i++ {
			rest, err = check(t.Elem, rest)
		}
		return rest, err
	case Record:
		for _, field := range t.Fields {
			if row, err = check(field.Type, row); err != nil {
				return nil, fmt.Errorf("field %s: %w", field.Name, err)
			}
		}
		return row, nil
	}
	return row[t.Kind.Size():], nil
}

func checkBools(data []byte) error {
	if len(data) > 0 && slices.Max(data) > 1 {
		return errors.New("a bool is neither 0 nor 1")
	}
	return nil
}

func checkArray(t *Type, array NDArray) error {
	if !array.Kind.Numeric() || len(array.Shape) > MaxRank {
		return errors.New("an array has an unknown element kind or too many axes")
	}
	bytes := float64(array.Kind.Size()) // a float cannot overflow into a match
	for _, size := range array.Shape {
		if size < 0 {
			return errors.New("an array has a negative size")
		}
		bytes *= float64(size)
	}
	if bytes != float64(len(array.Data)) {
		return errors.New("an array's shape does not match its data")
	}
	if array.Kind == Bool {
		return errors.Join(checkBools(array.Data), checkShape(t, array))
	}
	return checkShape(t, array)
}

func checkShape(t *Type, array NDArray) error {
	if !shapeFits(t, array.Shape) || len(array.Shape) > 0 && slices.Max(array.Shape) > math.MaxInt32 {
		return fmt.Errorf("an array of shape %v does not fit %s", slices.Clone(array.Shape), t)
	}
	return nil
}

func shapeFits(t *Type, shape []int) bool {
	if t.Kind == Image {
		return len(shape) == 2 || len(shape) == 3
	}
	return len(t.Shape) == 0 || slices.EqualFunc(t.Shape, shape, func(wanted, size int) bool {
		return wanted == size || wanted == Free || size == Free
	})
}
