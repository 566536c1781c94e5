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
	return parent("image", "List or build guest images",
		&cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: "List the images in the store", Args: cobra.NoArgs, RunE: withDaemon(a.listImages)},
		&cobra.Command{
			Use:               "build [IMAGE]",
			Short:             "Build an image (default linux) unless it is up to date; needs no daemon",
			Args:              cobra.MaximumNArgs(1),
			ValidArgsFunction: firstOnly(cobra.FixedCompletions(image.Names(), cobra.ShellCompDirectiveNoFileComp)),
			RunE: func(cmd *cobra.Command, args []string) error {
				return a.buildImage(cmd.Context(), append(args, "linux")[0])
			},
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

func (a *app) buildImage(ctx context.Context, name string) error {
	h, err := home.Default()
	if err != nil {
		return err
	}
	// The store would otherwise make the home, and not as a private folder.
	if err := h.Create(); err != nil {
		return err
	}
	m := meter{app: a}
	i, err := image.NewStore(h.Images()).Ensure(ctx, name, m.report)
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
