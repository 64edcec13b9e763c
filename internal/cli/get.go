package cli

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"assay/internal/engine"
	"assay/internal/export"
	"assay/internal/fault"
)

func init() { commands = append(commands, getCommand) }

func getCommand() *cobra.Command {
	var flags experimentFlags
	var out, kind string
	command := &cobra.Command{
		Use:   "get VALUE [ID…]",
		Short: "Write out a block's or a column's values, computing those that are missing",
		Example: `  assay get guess
  assay get test.features -o features.npy
  assay get score@dev -f verification.yaml -o scores.parquet`,
		Args: cobra.MinimumNArgs(1),
	}
	file := addFileFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		name, args := leadingFile(*file, args)
		wire, err := wireOf(args[0])
		if err == nil {
			kind, err = exportKind(kind, out)
		}
		if err != nil {
			return err
		}
		var ids []string
		if len(args) > 1 {
			ids = args[1:]
		}
		return flags.with(command, name, func(e *openExperiment) error {
			return e.moment.With(e.request, false, func(plan *engine.Plan) error {
				table, err := plan.Table(wire, ids)
				if e.progress.end(); err != nil {
					return err
				}
				return writeOut(out, func(w io.Writer) error { return export.Write(w, kind, table.Columns, table.Count, table.Next) })
			})
		})
	}
	flags.addTo(command)
	command.Flags().StringVarP(&out, "output", "o", "", "write to this `file`, in the format of its extension")
	command.Flags().StringVar(&kind, "format", "", "one of "+strings.Join(export.Kinds(), ", ")+" (default csv)")
	return command
}

func addFileFlag(command *cobra.Command) *string {
	return command.Flags().StringP("file", "f", "", "the experiment's `file`, or the id of a run (default "+defaultExperiment+")")
}

// leadingFile lets the experiment's file come first, as it does for `run`.
func leadingFile(flag string, args []string) (file string, rest []string) {
	if suffix := filepath.Ext(args[0]); flag == "" && len(args) > 1 && (suffix == ".yaml" || suffix == ".yml") {
		return args[0], args[1:]
	}
	return flag, args
}

func exportKind(flag, path string) (string, error) {
	kind := cmp.Or(flag, strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")), "csv")
	if !slices.Contains(export.Kinds(), kind) {
		return "", fault.New(fault.Invalid, "values cannot be written as %q", kind).Suggesting(kind, export.Kinds())
	}
	return kind, nil
}

// writeOut writes to a file, or to stdout if path is "".
func writeOut(path string, write func(io.Writer) error) error {
	if path != "" {
		return writeFile(path, write)
	}
	out := bufio.NewWriter(os.Stdout)
	return cmp.Or(write(out), out.Flush())
}
