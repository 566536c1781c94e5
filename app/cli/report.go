package cli

import (
	"cmp"
	"context"
	"io"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"
	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/image"
	"belljar/app/machine"
	"belljar/app/report"
	"belljar/hypervisor"
)

func (a *app) reportCommand() *cobra.Command {
	var output string
	var noSelfTest, attached bool
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Save the logs and a self-test in one file, with nothing private in it; nothing is sent",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, cancel := context.WithCancel(cmd.Context())
			defer cancel()
			if attached {
				go func() {
					_, _ = io.Copy(io.Discard, a.stdin)
					cancel()
				}()
			}
			return a.report(ctx, output, !noSelfTest)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "belljar-report.zip", "save the report in this `file`")
	cmd.Flags().BoolVar(&noSelfTest, "no-selftest", false, "leave out the self-test, which takes some minutes")
	cmd.Flags().BoolVar(&attached, "attached", false, "give up when standard input ends")
	_ = cmd.Flags().MarkHidden("attached")
	return cmd
}

// report needs no daemon, and goes on whatever else is broken.
func (a *app) report(ctx context.Context, output string, selfTest bool) error {
	h, err := home.Default()
	if err != nil {
		return err
	}
	saved := client.Report{SelfTest: "skipped"}
	if saved.Path, err = filepath.Abs(output); err != nil {
		return err
	}
	images := image.NewStore(h.Images())
	var found report.Findings
	switch desktop, _ := images.Find(string(hypervisor.Linux)); {
	case !selfTest:
		found.Notes = []string{"The self-test was left out."}
	case desktop == nil: // Making it could use the network.
		found.Notes = []string{"There is no desktop image to run the self-test on."}
	default:
		if found.SelfTest, err = a.runSelftest(ctx, machine.Auto, "", false); err != nil {
			found.SelfTest, found.Notes = nil, []string{"The self-test could not run: " + err.Error()}
		} else {
			saved.SelfTest = map[bool]string{true: "passed", false: "failed"}[found.SelfTest.Passed]
		}
	}
	found.Runtimes = machine.NewLauncher(machine.Options{Backends: a.Backends, Images: images, Owner: h.Dir()}).Doctor(ctx, machine.Policy{})
	packed, err := report.Pack(h, found)
	if err != nil || ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	if err := atomicwriter.WriteFile(saved.Path, packed, 0o600); err != nil {
		return fault.New(fault.Invalid, "The report cannot be saved as %s.", saved.Path).WithHint("See that the folder is there and has room.").WithCause(err)
	}
	return a.result(saved, "The report is in %s. Nothing was sent.", saved.Path)
}
