package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/image"
	"belljar/app/layers"
)

func (a *app) imageCommand() *cobra.Command {
	return parent("image", "Get, list and remove guest images",
		a.listImagesCommand(), a.buildCommand(), a.pullCommand(), a.pushCommand(),
		a.importImageCommand(), a.exportImageCommand(), a.removeImageCommand(), a.pruneImagesCommand())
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
			store, err := localImages()
			switch {
			case err != nil:
				return err
			case name != "" && !layers.IsFile(word):
				return usagef("--name is for a recipe file, which ends in .toml or .json.")
			case !layers.IsFile(word) && isPathOnly(store, word):
				return usagef("%s is not a recipe file, which ends in .toml or .json.", word)
			case !layers.IsFile(word) && !store.IsLayered(image.CleanName(word)):
				return a.buildImage(cmd, word, arch, accept, force)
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

// isPathOnly reports whether a word names a file or a folder, such as a Dockerfile, and no image.
func isPathOnly(store *image.Store, word string) bool {
	name := image.CleanName(word)
	_, err := os.Stat(word)
	return err == nil && image.CheckName(name) != nil && store.Imported(name) == nil
}

func localImages() (*image.Store, error) {
	h, err := home.Default()
	if err != nil {
		return nil, err
	}
	// The store would otherwise make the home, and not as a private folder.
	return image.NewStore(h.Images()), h.Create()
}

func (a *app) buildImage(cmd *cobra.Command, name, arch string, accept, force bool) error {
	arch = strings.ToLower(strings.TrimSpace(arch))
	if arch != "amd64" && arch != "arm64" {
		return fault.New(fault.Invalid, "There is no image for the processor %q.", arch).WithHint("Use --arch amd64 or --arch arm64.")
	}
	store, err := localImages()
	if err != nil {
		return err
	}
	m := meter{app: a}
	build := store.For(arch).Ensure
	if force {
		build = store.For(arch).Rebuild
	}
	i, err := build(cmd.Context(), image.CleanName(name), m.report)
	m.clear()
	if errors.Is(err, image.ErrNoInstaller) {
		return a.buildRecipe(cmd, name, "", force)
	} else if err != nil {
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
