package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/bench"
	"belljar/app/home"
)

func (a *app) benchCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "bench [GROUP...]",
		Short:     "Measure speed and memory beside baselines: " + strings.Join(bench.Groups(), ", ") + ", or by default all",
		ValidArgs: bench.Groups(),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.bench(cmd.Context(), strings.Fields(strings.ToLower(strings.Join(args, " "))))
		},
	}
}

func (a *app) bench(ctx context.Context, groups []string) error {
	h, err := home.Default()
	if err != nil {
		return err
	}
	if err := h.Create(); err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	m := meter{app: a}
	results, err := bench.Run(ctx, bench.Options{Groups: groups, Program: program, Images: h.Images(), Backends: a.Backends, Progress: m.report})
	m.clear()
	if err != nil {
		return err
	}
	rows := [][]string{{"NAME", "VALUE", "BASELINE", "RATIO", "TARGET", "MET"}}
	for _, r := range results {
		row := []string{r.Name, fmt.Sprintf("%g %s", r.Value, r.Unit), "", "", "", ""}
		target := "under %g"
		if r.Baseline != nil {
			row[2], row[3], target = fmt.Sprintf("%g %s", *r.Baseline, r.Unit), fmt.Sprintf("%g×", *r.Ratio), "%g× or more"
		}
		if r.Target != nil {
			row[4], row[5] = fmt.Sprintf(target, *r.Target), yesNo(*r.Met)
		}
		rows = append(rows, row)
	}
	return a.table(map[string]any{"results": results}, rows)
}
