package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"assay/internal/format"
	"assay/internal/notebook"
	"assay/internal/runner"
)

func init() { commands = append(commands, tablesCommand, tagCommand) }

func tablesCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "tables",
		Short: "List the workspace's tables",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return withSession(command, "", func(session *notebook.Session) error {
				tables, err := session.Tables()
				all, rows := []*notebook.About{}, [][]string{{"TABLE", "ITEMS", "COLUMNS", "VALUES", "TAGS"}}
				for _, table := range tables {
					about, err := session.About(table.Name)
					if err != nil {
						return err
					}
					all, rows = append(all, about), append(rows, []string{
						about.Name, strconv.Itoa(about.Items), strings.Join(format.Names(about.Columns), ", "),
						strings.Join(about.Values, ", "), strings.Join(slices.Sorted(maps.Keys(about.Tags)), ", "),
					})
				}
				return printList(all, rows, asJSON, err)
			})
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func tagCommand() *cobra.Command {
	var remove bool
	command := &cobra.Command{
		Use:     "tag TABLE TAG [ID…]",
		Short:   "Tag items of a table or, without ids, list those that have a tag",
		Example: "  assay tag annotations blurry a17 a20\n  assay tag annotations blurry",
		Args:    cobra.MinimumNArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			return withSession(command, args[0], func(session *notebook.Session) error {
				table, err := session.Table(args[0])
				if err != nil {
					return err
				} else if len(args) > 2 {
					return table.Tag(command.Context(), args[1], args[2:], !remove, "")
				}
				for _, id := range table.Tags()[args[1]] {
					fmt.Println(runner.Printable(id))
				}
				return nil
			})
		},
	}
	command.Flags().BoolVar(&remove, "remove", false, "take the tag off")
	return command
}
