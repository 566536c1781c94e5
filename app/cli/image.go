package cli

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/image"
	"belljar/app/layers"
)

func (a *app) imageCommand() *cobra.Command {
	var accept bool
	return parent("image", "List, build, pull or import guest images",
		&cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: "List the images in the store", Args: cobra.NoArgs, RunE: withDaemon(a.listImages)},
		a.buildCommand(),
		a.pullCommand(),
		acceptFlag(&cobra.Command{
			Use:               "import NAME FILE",
			Short:             "Install macOS from a restore image, or copy a generation-2 Windows VHDX into the store",
			Args:              cobra.ExactArgs(2),
			ValidArgsFunction: cobra.FixedCompletions([]string{"ipsw", "vhdx"}, cobra.ShellCompDirectiveFilterFileExt),
			RunE: func(cmd *cobra.Command, args []string) error {
				if client.IsRestoreImage(args[1]) {
					return a.importMac(cmd, client.ImportRequest{Name: args[0], Path: args[1], Accept: accept})
				}
				return a.importImage(cmd.Context(), args[0], args[1])
			},
		}, &accept))
}

func (a *app) buildCommand() *cobra.Command {
	var accept, force bool
	var arch, name string
	cmd := acceptFlag(&cobra.Command{
		Use:               "build [IMAGE | RECIPE.toml]",
		Short:             "Build an image (default linux) or a recipe file unless it is up to date; a macOS image gets this Belljar's agent",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: firstOnly(cobra.FixedCompletions(image.Names(), cobra.ShellCompDirectiveDefault)),
		RunE: func(cmd *cobra.Command, args []string) error {
			word := append(args, "linux")[0]
			switch {
			case name != "" && !layers.IsFile(word):
				return usagef("--name is for a recipe file, which ends in .toml or .json.")
			case !layers.IsFile(word) && !image.IsLayered(image.CleanName(word)):
				return a.buildImage(cmd, word, arch, accept)
			case image.CleanName(arch) != runtime.GOARCH:
				return usagef("Layers are built only for this computer's processor.")
			}
			return a.buildRecipe(cmd, word, name, force)
		},
	}, &accept)
	cmd.Flags().StringVar(&name, "name", "", "the `NAME` of a recipe's image; by default that in the file, or the file's")
	cmd.Flags().BoolVar(&force, "force", false, "build it again, with today's packages")
	cmd.Flags().StringVar(&arch, "arch", runtime.GOARCH, "build for a computer with this processor: amd64 or arm64")
	return cmd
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
	for n, i := range list.Images {
		rows = append(rows, []string{i.Name, shortDigest(i.Digest)})
		if i.Outdated && slices.IndexFunc(list.Images, func(newer client.Image) bool { return newer.Name == i.Name }) == n {
			a.note("The image %s has another Belljar's agent. `belljar image build %[1]s` updates it.", i.Name)
		}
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

func (a *app) buildImage(cmd *cobra.Command, name, arch string, accept bool) error {
	arch = strings.ToLower(strings.TrimSpace(arch))
	if arch != "amd64" && arch != "arm64" {
		return fault.New(fault.Invalid, "There is no image for the processor %q.", arch).WithHint("Use --arch amd64 or --arch arm64.")
	}
	store, err := localImages()
	if err != nil {
		return err
	}
	m := meter{app: a}
	i, err := store.For(arch).Ensure(cmd.Context(), image.CleanName(name), m.report)
	m.clear()
	if err != nil {
		return err
	}
	if i.Mac != nil {
		return a.buildMac(cmd, client.BuildRequest{Name: i.Name, Accept: accept})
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
