package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"

	"github.com/spf13/cobra"

	"belljar/app/client"
)

func (a *app) quitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "quit",
		Short: "Stop the daemon; sandboxes that are not persistent are deleted",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch err := stopDaemon(cmd.Context()); {
			case errors.Is(err, client.ErrNotRunning):
				return a.result(map[string]bool{"was_running": false}, "Belljar is not running.")
			case err != nil:
				return err
			}
			return a.result(map[string]bool{"was_running": true}, "Belljar has stopped.")
		},
	}
}

func stopDaemon(ctx context.Context) error {
	c, err := client.Connect(ctx, client.Options{})
	if err != nil {
		return err
	}
	return c.Quit(ctx)
}

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say what this computer can run, and what to mend",
		Args:  cobra.NoArgs,
		RunE: withDaemon(func(ctx context.Context, c *client.Client, _ []string) error {
			doctor, err := c.Doctor(ctx)
			if err != nil {
				return err
			}
			var rows [][]string
			status := exitStatus(statusFailed)
			for _, r := range doctor.Runtimes {
				rows = append(append(rows, diagnosis(r)...), checkRows(r, doctor.Checks)...)
				if r.Available {
					status = 0
				}
			}
			return cmp.Or(a.table(doctor, append(rows, secretStoreRows(doctor.Secrets)...)), error(status))
		}),
	}
}

// checkRows does not repeat the hint that the runtime itself gives.
func checkRows(r client.Runtime, checks []client.Check) (rows [][]string) {
	for _, c := range checks {
		if c.Runtime != r.Name {
			continue
		}
		verdict := map[bool]string{true: "Passed", false: "Failed"}[c.OK]
		rows = append(rows, []string{"", fmt.Sprintf("%s, %s: %s", verdict, c.Name, c.Detail)})
		if c.Hint != "" && c.Hint != r.Hint {
			rows = append(rows, []string{"", "Hint: " + c.Hint})
		}
	}
	return rows
}

func diagnosis(r client.Runtime) [][]string {
	verdict := "Not available."
	switch {
	case r.Available && r.HardwareIsolated:
		verdict = fmt.Sprintf("Available and hardware-isolated (%s).", r.Accelerator)
	case r.Available:
		verdict = fmt.Sprintf("Available, but not hardware-isolated (%s).", r.Accelerator)
	}
	rows := [][]string{{r.Name, verdict}}
	if r.Detail != "" {
		rows = append(rows, []string{"", r.Detail})
	}
	if r.Hint != "" {
		rows = append(rows, []string{"", "Hint: " + r.Hint})
	}
	if r.Auto != "" {
		rows = append(rows, []string{"", "Auto: " + r.Auto})
	}
	return rows
}

func (a *app) limitsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "limits",
		Short: "List every cap on size, count and retention",
		Args:  cobra.NoArgs,
		RunE: withDaemon(func(ctx context.Context, c *client.Client, _ []string) error {
			list, err := c.Limits(ctx)
			if err != nil {
				return err
			}
			rows := [][]string{{"NAME", "VALUE", "MEANING"}}
			for _, limit := range list.Limits {
				rows = append(rows, []string{limit.Name, strconv.FormatInt(limit.Value, 10), limit.Meaning})
			}
			return a.table(list, rows)
		}),
	}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print this program's version, and the daemon's if one runs",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			info := map[string]string{"version": client.Version, "os": runtime.GOOS, "arch": runtime.GOARCH}
			rows := [][]string{{"belljar", client.Version, runtime.GOOS + "/" + runtime.GOARCH}}
			if c, err := client.Connect(cmd.Context(), client.Options{}); err == nil {
				defer c.Close()
				if health, err := c.Health(cmd.Context()); err == nil {
					info["daemon_version"], info["daemon_url"] = health.Version, c.URL()
					rows = append(rows, []string{"daemon", health.Version, c.URL()})
				}
			}
			return a.table(info, rows)
		},
	}
}
