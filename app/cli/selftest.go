package cli

import (
	"context"
	"encoding/json"
	"runtime"
	"strings"

	"github.com/moby/sys/atomicwriter"
	"github.com/spf13/cobra"

	"belljar/app/home"
	"belljar/app/image"
	"belljar/app/machine"
	"belljar/app/selftest"
	"belljar/app/settings"
	"belljar/hypervisor/winhost"
)

func (a *app) selftestCommand() *cobra.Command {
	var runtime, output, hold string
	var sleep bool
	cmd := &cobra.Command{
		Use:   "selftest",
		Short: "Boot a guest on each runtime, check it, and save a report with nothing private in it",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.selftest(cmd.Context(), strings.ToLower(strings.TrimSpace(runtime)), output, hold, sleep)
		},
	}
	cmd.Flags().StringVar(&runtime, "runtime", machine.Auto, "test only this `runtime`")
	cmd.Flags().StringVarP(&output, "output", "o", "belljar-selftest.json", "save the report in this `file`")
	cmd.Flags().BoolVar(&sleep, "sleep", false, "on a Mac, wait for you to put it to sleep and wake it, and check the guest afterwards")
	cmd.Flags().StringVar(&hold, "hold", "", "be the process that a self-test kills, with a machine in this `folder`")
	_ = cmd.Flags().MarkHidden("hold")
	return cmd
}

// runSelftest has no report if it is only to hold a machine.
func (a *app) runSelftest(ctx context.Context, runtime, hold string, sleep bool) (*selftest.Report, error) {
	h, err := home.Default()
	if err != nil {
		return nil, err
	}
	if err := h.Create(); err != nil {
		return nil, err
	}
	source, err := settings.Open(h.Config())
	if err != nil {
		return nil, err
	}
	config, m := source.Latest(), meter{app: a}
	options := selftest.Options{
		Backends: a.Backends, Runtime: runtime, Images: image.NewStore(h.Images()), Home: h.Dir(), Progress: m.report,
		Policy: machine.Policy{Accelerator: settings.Accelerator.In(config), RequireIsolation: settings.RequireIsolation.In(config)},
		Finished: func(runtime string, c selftest.Case) {
			m.clear()
			reason, _, _ := strings.Cut(c.Detail, "\n")
			a.note("%-7s %s %s %s", c.Outcome, runtime, c.Name, reason)
		},
	}
	if hold != "" {
		return nil, selftest.Hold(ctx, options, hold, interruptible(ctx, a.stdin), a.stdout)
	}
	if facts := winhost.Read(); facts.Build > 0 {
		options.Windows = &facts
	}
	if options.Mac = a.macTrials(sleep); options.Mac == nil && sleep {
		return nil, usagef("--sleep is for a Mac.")
	}
	defer m.clear()
	return selftest.Run(ctx, options)
}

func (a *app) selftest(ctx context.Context, runtime, output, hold string, sleep bool) error {
	report, err := a.runSelftest(ctx, runtime, hold, sleep)
	if err != nil || report == nil {
		return err
	}
	data, err := json.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	if err := atomicwriter.WriteFile(output, append(data, '\n'), 0o644); err != nil {
		return err
	}
	return a.showReport(report, output)
}

// macTrials is nil on any other computer.
func (a *app) macTrials(sleep bool) *selftest.Trials {
	if runtime.GOOS != "darwin" {
		return nil
	}
	trials := &selftest.Trials{Redials: 200, DiskMB: 256}
	if sleep {
		trials.Sleep = func(ctx context.Context) error {
			a.note("Put this Mac to sleep now, and wake it after a minute or more.")
			return selftest.AwaitSleep(ctx)
		}
	}
	return trials
}

func (a *app) showReport(report *selftest.Report, path string) error {
	for _, r := range report.Runtimes {
		a.note("%s: %s %s", r.Name, r.Detail, r.Hint)
	}
	for _, q := range report.Questions {
		a.note("%-9s %s", q.Answer, q.Question)
	}
	if report.Passed {
		return a.result(report, "The self-test passed. The report is in %s.", path)
	}
	if err := a.result(report, "The self-test failed. The report is in %s.", path); err != nil {
		return err
	}
	return exitStatus(1)
}
