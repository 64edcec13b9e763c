package export

import (
	"encoding/json"
	"fmt"
	"io"

	"assay/internal/format"
)

// WriteCells writes a CSV whose cells are nil, bools, numbers or strings, in any mixture.
func WriteCells(w io.Writer, header []string, rows [][]any) error {
	c := &csvWriter{w: w}
	for _, name := range header {
		c.line = appendTextCell(c.line, []byte(name))
	}
	err := c.endLine()
	for i := 0; i < len(rows) && err == nil; i++ {
		for _, cell := range rows[i] {
			switch value := cell.(type) {
			case nil:
				c.line = append(c.line, ',')
			case string:
				c.line = appendTextCell(c.line, []byte(value))
			default:
				c.line = append(fmt.Append(c.line, value), ',')
			}
		}
		err = c.endLine()
	}
	return err
}

// JSON writes one value as JSON Lines would hold it.
func JSON(t *format.Type, row []byte) json.RawMessage {
	return appendJSON(nil, t, format.Decode(t, row))
}
