package cli

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"assay/internal/api"
	"assay/internal/client"
	"assay/internal/platform"
	"assay/internal/platform/catalogue"
)

func init() { commands = append(commands, pushCommand, pullCommand, shareCommand) }

func pushCommand() *cobra.Command {
	var kind, name, description, database, environment string
	var libraries []string
	command := serverCommand("push [FILE]", "Save an experiment, an algorithm or another object on the server", cobra.MaximumNArgs(1),
		func(ctx context.Context, c *client.Client, args []string) (answer, error) {
			file := experimentFile(argument(args, 0))
			guessed := map[string]catalogue.Kind{
				".py": catalogue.Algorithm, ".R": catalogue.Algorithm, ".r": catalogue.Algorithm, ".txt": catalogue.Environment, ".toml": catalogue.Environment,
			}[filepath.Ext(file)]
			upload, _, err := c.Gather(ctx, cmp.Or(catalogue.Kind(kind), guessed, catalogue.Experiment), file, nil)
			if err != nil {
				return answer{}, err
			}
			upload.Name, upload.Description, upload.Uses = cmp.Or(name, upload.Name), description, map[string]string{}
			for _, library := range libraries {
				upload.Uses[library] = library
			}
			object, err := c.Push(ctx, *upload, database)
			if err != nil {
				return answer{}, err
			}
			return said(object, "%s", object), readSignatures(ctx, c, object.Ref, environment)
		})
	command.Example = "  assay push experiment.yaml\n  assay push knn.py --library ann/distances/2\n  assay push distances.py --kind library"
	flags := command.Flags()
	flags.StringVar(&kind, "kind", "", "experiment, algorithm, library, toolchain, format or environment (default by the file's name)")
	flags.StringVar(&name, "name", "", "its `name` in the catalogue (default the file's)")
	flags.StringVar(&description, "description", "", "`Markdown` for the catalogue")
	flags.StringVar(&database, "database", "", "use the server's database of this `name`, whatever the experiment says")
	flags.StringVar(&environment, "environment", "", "read signatures in the server's environment of this `name`")
	flags.StringArrayVar(&libraries, "library", nil, "the code imports the library `OWNER/NAME/VERSION`; may be repeated")
	return command
}

// readSignatures only warns, since code may load in a block that gives it files or an environment.
func readSignatures(ctx context.Context, c *client.Client, ref catalogue.Ref, environment string) error {
	detail, err := client.Get[platform.Detail](ctx, c, client.PathOf(ref))
	for _, part := range append(detail.Parts, &catalogue.Part{Object: detail.Object}) {
		if err == nil && part.Kind == catalogue.Algorithm && part.Access == catalogue.Own {
			if _, err := client.Post[any](ctx, c, client.PathOf(part.Ref)+"/signatures", api.Reading{Environment: environment}); err != nil {
				warn("%s is saved, but does not load: %s", part.Ref, err)
			}
		}
	}
	return err
}

func pullCommand() *cobra.Command {
	var kind string
	command := serverCommand("pull OWNER/NAME[/VERSION] [FOLDER]", "Copy an experiment from the server, ready to run here", cobra.RangeArgs(1, 2),
		func(ctx context.Context, c *client.Client, args []string) (answer, error) {
			object, err := c.Detail(ctx, catalogue.Kind(kind), args[0])
			if err != nil {
				return answer{}, err
			}
			folder := cmp.Or(argument(args, 1), filepath.Base(object.Name))
			main, lacks, err := c.Pull(ctx, object, folder)
			for _, lack := range lacks {
				warn("left out %s", lack)
			}
			return said(map[string]any{"file": filepath.Join(folder, main), "lacks": append([]string{}, lacks...)}, "%s", filepath.Join(folder, main)), err
		})
	command.Example = "  assay pull ann/digits/3 && assay run digits\n  assay pull ann/knn --kind algorithm"
	command.Flags().StringVar(&kind, "kind", string(catalogue.Experiment), "the `kind` of object")
	return command
}

func shareCommand() *cobra.Command {
	var kind string
	var change api.ShareChange
	command := serverCommand("share OWNER/NAME[/VERSION] [WHO]", "Give a user, a team or everyone access, or list who has it", cobra.RangeArgs(1, 2),
		func(ctx context.Context, c *client.Client, args []string) (answer, error) {
			object, err := c.Detail(ctx, catalogue.Kind(kind), args[0])
			if err != nil {
				return answer{}, err
			}
			var sharing *catalogue.Sharing
			if change.With = argument(args, 1); change.With == "" {
				sharing, err = client.Get[catalogue.Sharing](ctx, c, client.PathOf(object.Ref)+"/shares")
			} else {
				sharing, err = client.Post[catalogue.Sharing](ctx, c, client.PathOf(object.Ref)+"/shares", change)
			}
			for _, part := range sharing.Needed {
				warn("to run it, %s also needs the %s %s", change.With, part.Kind, part)
			}
			return answer{sharing, listed(sharing.Shares, []string{"WITH", "ACCESS"}, func(s *catalogue.Share) []any { return []any{s.With, s.Access} }).rows}, err
		})
	command.Example = "  assay share ann/digits/3 ann/lab --parts execute\n  assay share ann/knn everyone --kind algorithm --access execute"
	command.Flags().StringVar(&kind, "kind", string(catalogue.Experiment), "the `kind` of object")
	command.Flags().StringVar((*string)(&change.Access), "access", string(catalogue.View), "view, execute, or none to take it away")
	command.Flags().StringVar((*string)(&change.Parts), "parts", "", "also share your own parts, with the code to view or to execute")
	return command
}
