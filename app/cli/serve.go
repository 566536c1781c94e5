package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"belljar/app/daemon"
	"belljar/app/elevation"
)

func (a *app) serveCommand() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon in the foreground; other commands start it on demand",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if status, ran, err := elevation.Drop(); ran || err != nil {
				return cmp.Or(err, error(exitStatus(status)))
			}
			return daemon.Run(cmd.Context(), daemon.Options{
				Listen:   listen,
				Backends: a.Backends,
				Viewer:   a.Viewer,
				Ready: func(url string) {
					// The daemon is of use even if nobody reads this.
					_ = a.result(map[string]any{"url": url, "pid": os.Getpid()}, "Belljar is listening on %s", url)
				},
			})
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "the loopback `ADDRESS`; :0 picks a port (default 127.0.0.1:7733, or a free port if that is taken)")
	return cmd
}
