package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"belljar/app/client"
)

func (a *app) lsCommand() *cobra.Command {
	var labels []string
	cmd := &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the sandboxes",
		Args:    cobra.NoArgs,
		RunE: withDaemon(func(ctx context.Context, c *client.Client, _ []string) error {
			list, err := c.List(ctx, labels...)
			if err != nil {
				return err
			}
			return a.printSandboxes(list, len(labels) > 0)
		}),
	}
	cmd.Flags().StringArrayVarP(&labels, "label", "l", nil, "only those with the label `KEY=VALUE`; may be repeated")
	return cmd
}

func (a *app) printSandboxes(list *client.SandboxList, filtered bool) error {
	for _, warning := range list.Warnings {
		a.note("Warning: %s", warning)
	}
	if len(list.Sandboxes) == 0 {
		if filtered {
			a.note("No sandbox has those labels.")
		} else {
			a.note("There is no sandbox. `belljar up` makes one.")
		}
		return a.table(list, nil)
	}
	rows := [][]string{{"NAME", "STATE", "IMAGE", "CPUS", "MEMORY", "ISOLATION", "EXPIRES", "NOTE"}}
	for _, s := range list.Sandboxes {
		rows = append(rows, []string{
			s.Title(), state(&s), s.Image, strconv.Itoa(s.CPUs), fmt.Sprintf("%d MiB", s.MemoryMB), isolation(&s), expiry(&s), remark(&s),
		})
	}
	return a.table(list, rows)
}

func (a *app) showCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show [NAME]", Short: "Show all about one sandbox"}
	return onSandbox(cmd, 0, func(ctx context.Context, t target, _ []string) error {
		s, err := t.Get(ctx, t.ref)
		if err != nil {
			return err
		}
		rows := [][]string{
			{"Name", s.Title()},
			{"ID", s.ID},
			{"State", state(s)},
			{"Note", remark(s)},
			{"Image", s.Image + " " + s.ImageDigest},
			{"Runtime", s.Runtime + " " + s.Accelerator},
			{"Why", s.RuntimeReason},
			{"Started", s.Started},
			{"Copy of", s.From},
			{"Isolation", isolation(s)},
			{"Size", fmt.Sprintf("%d CPUs, %d MiB of memory, %d GiB of disk", s.CPUs, s.MemoryMB, s.DiskGB)},
			{"Screen", fmt.Sprintf("%dx%d", s.Screen.Width, s.Screen.Height)},
			{"Persistent", yesNo(s.Persistent)},
			{"Open to agents", yesNo(s.Agents)},
			{"Created", localTime(s.CreatedAt)},
			{"Expires", expiry(s)},
			{"On expiry", s.OnExpire},
			{"Labels", joinLabels(s.Labels)},
			{"Capabilities", strings.Join(s.Capabilities, ", ")},
			{"Profile", s.Profile},
		}
		rows = slices.Concat(rows, launchRows(s), grantRows(s.Network, s.Secrets, s.Folders))
		a.warn(s.Warnings)
		return a.table(s, slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
	})
}

func (a *app) printState(s *client.Sandbox) error {
	a.notice(s.Notice)
	return a.result(s, "%s is %s.", s.Title(), state(s))
}

func state(s *client.Sandbox) string {
	if s.Suspended {
		return "suspended"
	}
	return string(s.Phase)
}

func isolation(s *client.Sandbox) string {
	switch {
	case s.HardwareIsolated:
		return "hardware"
	case s.Accelerator == "":
		return "-"
	}
	return "emulated"
}

func expiry(s *client.Sandbox) string {
	var when []string
	if s.ExpiresAt != nil {
		when = append(when, "in "+shortDuration(time.Until(*s.ExpiresAt)))
	}
	if s.IdleS > 0 {
		when = append(when, "after "+shortDuration(time.Duration(s.IdleS)*time.Second)+" idle")
	}
	if when == nil {
		return "never"
	}
	return strings.Join(when, " or ")
}

// remark is why a sandbox is stopped, what it is waiting for, or its notice.
func remark(s *client.Sandbox) string {
	if s.Progress != nil {
		return fmt.Sprintf("%s (%d%%)", s.Progress.Step, s.Progress.Percent)
	}
	if s.Held {
		return "Held after an alert, until you resume it."
	}
	if s.TakenOver && s.StopReason == "" {
		return "Taken over: agents wait until you hand it back."
	}
	reason, _, _ := strings.Cut(s.StopReason, "\n")
	return strings.TrimSpace(reason + " " + s.Notice)
}

func joinLabels(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return strings.Join(pairs, ", ")
}

func shortDuration(d time.Duration) string {
	if d < 10*time.Minute {
		return max(d, 0).Round(time.Second).String()
	}
	return strings.Replace(strings.TrimSuffix(d.Round(time.Minute).String(), "0s"), "h0m", "h", 1)
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }
