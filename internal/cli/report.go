package cli

import (
	"context"
	"net/http"
	"net/url"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"assay/internal/client"
	"assay/internal/fault"
	reports "assay/internal/platform/report"
	"assay/internal/runner"
)

func init() { commands = append(commands, reportCommand) }

func reportPath(id string) string { return "/reports/" + url.PathEscape(id) }

func reportCommand() *cobra.Command {
	return commandGroup("report", "Write, lock, publish and export reports on the server",
		serverCommand("save FILE [ID]", "Start a report from a file, or replace a draft", cobra.RangeArgs(1, 2), func(ctx context.Context, c *client.Client, args []string) (answer, error) {
			saved, err := sendYAML[reports.Report](ctx, c, "/reports", args[0], argument(args, 1))
			return said(saved, "%s", saved.ID), err
		}),
		serverCommand("list", "List your reports, and those shared with you", cobra.NoArgs, func(ctx context.Context, c *client.Client, _ []string) (answer, error) {
			all, err := remoteList[reports.Titled](ctx, c, "/reports?")
			return listed(all, []string{"ID", "OWNER", "TITLE"}, func(t *reports.Titled) []any { return []any{t.ID, t.Owner, t.Title} }), err
		}),
		remoteCall("show ID", "Print a report's source and state", http.MethodGet, "/reports/{}", 1, nil),
		serverCommand("export ID FILE", "Save report.pdf, report.zip (LaTeX and all the rest), table-N.csv or .tex, or figure-N.svg or .pdf", cobra.ExactArgs(2),
			func(ctx context.Context, c *client.Client, args []string) (answer, error) {
				content, err := c.Download(ctx, http.MethodGet, reportPath(args[0])+"/files/"+url.PathEscape(filepath.Base(args[1])))
				return saveFetched(args[1], content, err)
			}),
		lockReportCommand(),
		remoteCall("publish ID", "Publish a locked report and its attestations, for good", http.MethodPost, "/reports/{}/publish", 1, nil),
		remoteCall("delete ID", "Delete a draft", http.MethodDelete, "/reports/{}", 1, nil))
}

func lockReportCommand() *cobra.Command {
	var locking reports.Locking
	command := serverCommand("lock ID", "Attest all of a report's runs, and print the link for reviewers", cobra.ExactArgs(1),
		func(ctx context.Context, c *client.Client, args []string) (answer, error) {
			r, err := client.Post[reports.Report](ctx, c, reportPath(args[0])+"/lock", locking)
			for err == nil && r.State == reports.Checking {
				time.Sleep(300 * time.Millisecond)
				r, err = client.Get[reports.Report](ctx, c, reportPath(args[0]))
			}
			if err != nil || r.State != reports.Refused {
				return said(r, "%s%s", c.Server, reportPath(args[0])), err
			}
			paper, err := client.Get[reports.Paper](ctx, c, reportPath(args[0])+"/paper")
			for _, voucher := range paper.Vouchers {
				if voucher.Refusal != nil {
					err = fault.New(fault.Failed, "%q was refused attestation, so the report is not locked", voucher.Name).WithDetail(runner.Printable(voucher.Refusal.Error()))
				}
			}
			return answer{}, err
		})
	flags := command.Flags()
	flags.BoolVar(&locking.Anonymous, "anonymous", false, "hide the authors until it is published")
	flags.Float64Var(&locking.Tolerance, "tolerance", 0, "let a result differ by this `number` when it is run again")
	flags.StringArrayVar(&locking.Open, "open", nil, "make the source of this `algorithm` public, or of all yours with '*'")
	return command
}
