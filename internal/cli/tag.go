package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"assay/internal/notebook"
	"assay/internal/runner"
)

func init() { commands = append(commands, tagCommand) }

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
