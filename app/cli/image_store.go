package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/pull"
	"belljar/app/settings"
)

func (a *app) listImagesCommand() *cobra.Command {
	var verify bool
	cmd := &cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List the images in the store, with their disk use", Args: cobra.NoArgs,
		RunE: withDaemon(func(ctx context.Context, c *client.Client, _ []string) error {
			fetch := c.Images
			if verify {
				fetch = c.VerifyImages
			}
			list, err := fetch(ctx)
			if err != nil {
				return err
			}
			return a.listImages(list)
		}),
	}
	cmd.Flags().BoolVar(&verify, "verify", false, "read each one through, to find any damage")
	return cmd
}

func (a *app) listImages(list *client.ImageList) error {
	if len(list.Images) == 0 {
		a.note("There is no image yet. `belljar up` or `belljar image build` builds one.")
		return a.table(list, nil)
	}
	rows := [][]string{{"NAME", "DIGEST", "SIZE", "CREATED", "STATE"}}
	for n, i := range list.Images {
		var state []string
		if i.InUse {
			state = append(state, "in use")
		}
		if i.Damaged != "" {
			state = append(state, "damaged: "+i.Damaged)
		}
		names := append([]string{i.Name}, slices.DeleteFunc(slices.Clone(i.Tags), func(tag string) bool { return tag == i.Name })...)
		rows = append(rows, []string{strings.Join(names, ", "), shortDigest(i.Digest), mebibytes(i.Bytes), i.Created.Local().Format(time.DateOnly), strings.Join(state, ", ")})
		if i.Outdated && slices.IndexFunc(list.Images, func(newer client.Image) bool { return newer.Name == i.Name }) == n {
			a.note("The image %s has another Belljar's agent. `belljar image build %[1]s` updates it.", i.Name)
		}
	}
	defer a.note("The store takes %s on disk.", mebibytes(list.Bytes))
	return a.table(list, rows)
}

func (a *app) removeImageCommand() *cobra.Command {
	return &cobra.Command{
		Use: "rm IMAGE...", Aliases: []string{"remove"}, Short: "Remove images by name or digest, unless they are in use", Args: cobra.MinimumNArgs(1),
		RunE: withDaemon(func(ctx context.Context, c *client.Client, names []string) (err error) {
			for _, name := range names {
				err = cmp.Or(err, c.RemoveImage(ctx, name))
			}
			if err != nil {
				return err
			}
			return a.done()
		}),
	}
}

func (a *app) pruneImagesCommand() *cobra.Command {
	var req client.PruneImagesRequest
	cmd := &cobra.Command{
		Use: "prune", Short: "Remove unfinished downloads, and unused images that are damaged or have no name any more", Args: cobra.NoArgs,
		RunE: withDaemon(func(ctx context.Context, c *client.Client, _ []string) error {
			pruned, err := c.PruneImages(ctx, req)
			if err != nil {
				return err
			}
			for _, i := range pruned.Images {
				a.note("Removed %s (%s).", i.Name, shortDigest(i.Digest))
			}
			return a.result(pruned, "Freed %s.", mebibytes(pruned.Bytes))
		}),
	}
	cmd.Flags().BoolVar(&req.All, "all", false, "also every unused image that came from a registry")
	return cmd
}

func (a *app) pushCommand() *cobra.Command {
	var username string
	return usernameFlag(&cobra.Command{
		Use: "push IMAGE REFERENCE", Short: "Send a Linux image to a registry, for another Belljar to pull", Args: cobra.ExactArgs(2),
		RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
			credentials, err := a.credentials(ctx, c, args[1], username)
			if err != nil {
				return err
			}
			m := meter{app: a}
			i, err := c.PushImage(ctx, client.PushRequest{Name: args[0], Reference: args[1], Credentials: credentials}, m.report)
			if m.clear(); err != nil {
				return err
			}
			return a.result(i, "The image %s is pushed as %s.", i.Name, i.Source)
		}),
	}, &username)
}

func (a *app) exportImageCommand() *cobra.Command {
	return &cobra.Command{
		Use: "export IMAGE FILE", Short: "Write a Linux image to one compressed file (.tar.zst)", Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[1] == "-" {
				return usagef("An image is exported to a file, not to standard output.")
			}
			store, err := localImages()
			if err != nil {
				return err
			}
			m := meter{app: a}
			i, err := pull.Export(cmd.Context(), store, args[0], args[1], m.report)
			if m.clear(); err != nil {
				return err
			}
			return a.result(i.View(), "The image %s (%s) is exported to %s.", i.Title(), shortDigest(i.Digest), args[1])
		},
	}
}

func (a *app) importImageCommand() *cobra.Command {
	var accept bool
	return acceptFlag(&cobra.Command{
		Use:               "import [NAME] FILE",
		Short:             "Store an exported image, one of `docker save` or a generation-2 Windows VHDX; or install macOS from a restore image",
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: cobra.FixedCompletions([]string{"zst", "tar", "ipsw", "vhdx"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(cmd *cobra.Command, args []string) error {
			req := client.ImportRequest{Path: args[len(args)-1], Accept: accept}
			if len(args) == 2 {
				req.Name = args[0]
			}
			if client.IsRestoreImage(req.Path) {
				return a.importMac(cmd, req)
			}
			return a.importImage(cmd.Context(), req)
		},
	}, &accept)
}

func (a *app) importImage(ctx context.Context, req client.ImportRequest) error {
	store, err := localImages()
	if err != nil {
		return err
	}
	h, _ := home.Default() // The store was found by it.
	config, err := settings.Load(h.Config())
	if err != nil {
		return err
	}
	m := meter{app: a}
	i, err := pull.Import(ctx, store, config, req.Name, req.Path, m.report)
	if m.clear(); err != nil {
		return err
	}
	return a.result(i.View(), "The image %s is imported (%s). Start it with `belljar up --image %s`.", i.Title(), shortDigest(i.Digest), store.NameFor(i))
}
