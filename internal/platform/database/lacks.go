package database

import (
	"slices"
	"strings"

	"assay/internal/format"
	"assay/internal/spec"
)

// Lacks gives a wire of some blocks that names none of them and no column, or "". It is a quick look, for a list of choices.
func (o *Outline) Lacks(blocks []*spec.Block) string {
	known := append(format.Names(o.Columns), "id", "position", "genuine")
	for _, block := range blocks {
		known = append(known, block.Name.Value)
	}
	for _, block := range blocks {
		for _, input := range block.Inputs {
			if !slices.ContainsFunc(known, func(name string) bool { return strings.Contains("."+input.From.Path+".", "."+name+".") }) {
				return input.From.Path
			}
		}
	}
	return ""
}
