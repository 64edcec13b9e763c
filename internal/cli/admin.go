package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"assay/internal/client"
	"assay/internal/platform"
	"assay/internal/platform/account"
	"assay/internal/platform/catalogue"
	"assay/internal/platform/records"
	"assay/internal/platform/upkeep"
	"assay/internal/spec"
)

func init() { commands = append(commands, adminCommand) }

// admin is what all of the operator's commands share.
type admin struct {
	data   string
	asJSON bool
	*platform.Platform
}

// A report is what a command gives: a value for programs, and rows for people.
type report struct {
	value any
	rows  [][]string
}

func (r report) print(asJSON bool) error {
	if asJSON || r.rows == nil && r.value != nil {
		return printJSON(r.value)
	}
	printRows(os.Stdout, "", r.rows)
	return nil
}

func said(value any, format string, args ...any) report {
	return report{value, [][]string{{fmt.Sprintf(format, args...)}}}
}

func listed[T any](items []*T, head []string, row func(*T) []any) report {
	rows := [][]string{head}
	for _, item := range items {
		var cells []string
		for _, value := range row(item) {
			cells = append(cells, fmt.Sprint(value))
		}
		rows = append(rows, cells)
	}
	return report{items, rows}
}

// everything pages through a list.
func everything[T any](list func(records.Paging) (*records.Page[T], error)) (all []*T, _ error) {
	for paging := (records.Paging{Limit: 200}); ; {
		page, err := list(paging)
		if err != nil {
			return nil, err
		}
		if all, paging.After = append(all, page.Items...), page.Next; page.Next == "" {
			return append([]*T{}, all...), nil
		}
	}
}

func commandGroup(use, short string, members ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(c *cobra.Command, _ []string) error { return c.Help() }}
	command.AddCommand(members...)
	return command
}

func adminCommand() *cobra.Command {
	a := &admin{}
	command := commandGroup("admin", "Manage a server from its own machine, whether it runs or not",
		a.userCommands(), a.siteCommands(), a.inviteCommand(), a.databaseCommands(), a.queueCommands(), a.serverCommands(), a.workerCommands(), a.jobsCommand(), a.environmentCommands(), a.gcCommand(),
		a.configureCommand(), a.moveCommand(), a.storageCommands(),
		a.command("backup FOLDER", "Copy the records and the databases to a new folder", 1, func(ctx context.Context, args []string) (report, error) {
			return said(nil, "saved in %s", args[0]), a.Backup(ctx, args[0])
		}),
		&cobra.Command{
			Use: "restore FOLDER", Short: "Make a new server's folder from a backup", Args: cobra.ExactArgs(1),
			RunE: func(command *cobra.Command, args []string) error {
				return platform.Restore(command.Context(), args[0], a.data)
			},
		})
	addDataFlag(command, &a.data)
	command.PersistentFlags().BoolVar(&a.asJSON, "json", false, "print JSON")
	return command
}

func (a *admin) command(use, short string, arguments int, do func(context.Context, []string) (report, error)) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(arguments), RunE: func(command *cobra.Command, args []string) (err error) {
		if a.Platform, err = platform.Open(command.Context(), a.data, slog.New(slog.DiscardHandler)); err != nil {
			return err
		}
		result, err := do(command.Context(), args)
		if err = cmp.Or(err, a.Close()); err != nil {
			return err
		}
		return result.print(a.asJSON)
	}}
}

func (a *admin) gcCommand() *cobra.Command {
	var age string
	command := a.command("gc", "Remove cached values that have not been used for a while", 0, func(ctx context.Context, _ []string) (report, error) {
		olderThan, err := spec.ParseDuration(age)
		if err != nil {
			return report{}, err
		}
		freed, err := a.Host.Collect(ctx, olderThan)
		return said(map[string]int64{"bytes": freed}, "removed %s", humanize.IBytes(uint64(freed))), err
	})
	command.Flags().StringVar(&age, "older-than", "30d", "remove what has been unused for this `time`")
	return command
}

func (a *admin) environmentCommands() *cobra.Command {
	var name string
	approved := func(ref catalogue.Ref) report { return said(ref, "%s is built and approved", ref) }
	add := a.command("add FILE", "Install an environment for everyone", 1, func(ctx context.Context, args []string) (report, error) {
		upload, _, err := new(client.Client).Gather(ctx, catalogue.Environment, args[0], nil)
		if err != nil {
			return report{}, err
		}
		object, err := upkeep.On(a.Platform).InstallEnvironment(ctx, account.Operator(), cmp.Or(name, upload.Name), upload.Content)
		if err != nil {
			return report{}, err
		}
		return approved(object.Ref), nil
	})
	add.Flags().StringVar(&name, "name", "", "the `name` that experiments write")
	return commandGroup("environment", "Install and approve environments", add,
		a.command("approve OWNER/NAME/VERSION", "Build a user's environment, which runs its code with a network", 1, func(ctx context.Context, args []string) (report, error) {
			ref, err := catalogue.ParseRef(catalogue.Environment, args[0])
			if err != nil {
				return report{}, err
			}
			return approved(ref), a.Host.Approve(ctx, account.Operator(), ref)
		}),
		a.command("show OWNER/NAME/VERSION", "Print an environment's files", 1, func(ctx context.Context, args []string) (report, error) {
			object, err := a.Catalogue.Named(ctx, account.Operator(), catalogue.Environment, args[0], catalogue.View)
			if err != nil {
				return report{}, err
			}
			files, err := a.Catalogue.Files(ctx, object)
			texts := map[string]string{}
			for name, content := range files {
				texts[name] = string(content)
			}
			return report{value: texts}, err
		}))
}
