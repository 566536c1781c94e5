package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/uninstall"
)

func (a *app) uninstallCommand() *cobra.Command {
	var keep, erase bool
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Before you remove Belljar: stop it, disconnect your AI apps, and choose whether to delete your data",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := home.Default()
			if err == nil {
				err = uninstall.CheckTray(h)
			}
			if err == nil && !keep && !erase {
				erase, err = a.askToDelete(cmd.Context(), h)
			}
			if err != nil {
				return err
			}
			return a.uninstall(cmd.Context(), h, erase)
		},
	}
	cmd.Flags().BoolVar(&keep, "keep-data", false, "do not ask; keep saved sandboxes, settings and secrets")
	cmd.Flags().BoolVar(&erase, "delete-data", false, "do not ask; delete them")
	cmd.MarkFlagsMutuallyExclusive("keep-data", "delete-data")
	return cmd
}

func (a *app) askToDelete(ctx context.Context, h home.Home) (bool, error) {
	if !isTerminal(a.stdin) || a.json {
		return false, usagef("Uninstalling needs a terminal to ask in, or --keep-data or --delete-data.")
	}
	a.note("Belljar will stop, which deletes sandboxes that are not persistent. Ctrl-C cancels.")
	a.note("Your saved sandboxes, unreviewed changes, timelines, images and settings are in %s.", h.Dir())
	_, _ = fmt.Fprint(a.stderr, "Delete them too, with your secrets and keys? It cannot be undone. [y/N] ")
	answer, _ := bufio.NewReader(interruptible(ctx, a.stdin)).ReadString('\n')
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))), ctx.Err()
}

func (a *app) uninstall(ctx context.Context, h home.Home, erase bool) error {
	if err := a.disconnectAll(ctx, h); err != nil {
		a.note("Warning: Belljar may still be listed in an AI app's settings. %v", err)
	}
	if err := stopDaemon(ctx); err != nil && !errors.Is(err, client.ErrNotRunning) {
		return err
	}
	outcome, deleted := "Your data is kept in %s.", false
	if erase {
		var err error
		if deleted, err = uninstall.DeleteData(ctx, h); err != nil {
			return err
		}
		outcome = "Its secrets and keys are deleted. You chose the folder %s, so it may hold other files: delete it yourself."
	}
	if deleted {
		outcome = "Your data in %s is deleted."
	}
	return a.result(client.Uninstalled{Home: h.Dir(), Deleted: deleted}, "Belljar has stopped, and can now be removed. "+outcome, h.Dir())
}

func (a *app) disconnectAll(ctx context.Context, h home.Home) error {
	if tokens, _ := fs.Glob(os.DirFS(h.Clients()), "*.token"); len(tokens) == 0 { // The pattern is sound.
		return nil
	}
	c, err := connect(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	r, err := newRegistrar(c)
	if err != nil {
		return err
	}
	list, err := r.List(ctx)
	if err != nil {
		return err
	}
	for _, app := range list.Clients {
		if app.Connected {
			_, failure := r.Remove(ctx, app.Name)
			if err = errors.Join(err, failure); failure == nil {
				a.note("%s is disconnected.", app.Title)
			}
		}
	}
	return err
}

// endProgramCommand serves the installer of Windows, where a running program
// cannot be deleted. Its status is 1 if none was running.
func endProgramCommand() *cobra.Command {
	return &cobra.Command{Use: "end-program", Hidden: true, RunE: func(cmd *cobra.Command, names []string) error {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		ended, err := uninstall.EndPrograms(cmd.Context(), filepath.Dir(self), names)
		if err == nil && ended == 0 {
			return exitStatus(statusFailed)
		}
		return err
	}}
}
