package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/image"
)

func (a *app) imageCommand() *cobra.Command {
	return parent("image", "List, build or import guest images",
		&cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: "List the images in the store", Args: cobra.NoArgs, RunE: withDaemon(a.listImages)},
		&cobra.Command{
			Use:               "build [IMAGE]",
			Short:             "Build an image (default linux) unless it is up to date; needs no daemon",
			Args:              cobra.MaximumNArgs(1),
			ValidArgsFunction: firstOnly(cobra.FixedCompletions(image.Names(), cobra.ShellCompDirectiveNoFileComp)),
			RunE: func(cmd *cobra.Command, args []string) error {
				return a.buildImage(cmd.Context(), append(args, "linux")[0])
			},
		},
		&cobra.Command{
			Use:               "import NAME FILE",
			Short:             "Copy a generation-2 Windows VHDX into the store, for the hcs runtime; needs no daemon",
			Args:              cobra.ExactArgs(2),
			ValidArgsFunction: cobra.FixedCompletions([]string{"vhdx"}, cobra.ShellCompDirectiveFilterFileExt),
			RunE:              func(cmd *cobra.Command, args []string) error { return a.importImage(cmd.Context(), args[0], args[1]) },
		})
}

func (a *app) listImages(ctx context.Context, c *client.Client, _ []string) error {
	list, err := c.Images(ctx)
	if err != nil {
		return err
	}
	if len(list.Images) == 0 {
		a.note("There is no image yet. `belljar up` or `belljar image build` builds one.")
		return a.table(list, nil)
	}
	rows := [][]string{{"NAME", "DIGEST"}}
	for _, i := range list.Images {
		rows = append(rows, []string{i.Name, shortDigest(i.Digest)})
	}
	return a.table(list, rows)
}

func localImages() (*image.Store, error) {
	h, err := home.Default()
	if err != nil {
		return nil, err
	}
	// The store would otherwise make the home, and not as a private folder.
	return image.NewStore(h.Images()), h.Create()
}

func (a *app) importImage(ctx context.Context, name, path string) error {
	store, err := localImages()
	if err != nil {
		return err
	}
	m := meter{app: a}
	i, err := store.Import(ctx, name, path, m.report)
	m.clear()
	if err != nil {
		return err
	}
	return a.result(client.Image{Name: i.Name, Digest: i.Digest}, "The image %s is imported (%s). Start it with `belljar up --image %[1]s`.", i.Name, shortDigest(i.Digest))
}

func (a *app) buildImage(ctx context.Context, name string) error {
	store, err := localImages()
	if err != nil {
		return err
	}
	m := meter{app: a}
	i, err := store.Ensure(ctx, name, m.report)
	m.clear()
	if err != nil {
		return err
	}
	built, outcome := m.step.Load() != nil, "is up to date"
	if built {
		outcome = "is built"
	}
	return a.result(map[string]any{"name": i.Name, "digest": i.Digest, "built": built}, "The image %s %s (%s).", i.Name, outcome, shortDigest(i.Digest))
}

func shortDigest(digest string) string {
	return fmt.Sprintf("%.12s", strings.TrimPrefix(digest, "sha256:"))
}
