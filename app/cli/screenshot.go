package cli

import (
	"bytes"
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"belljar/app/client"
)

var formatOfExtension = map[string]string{".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg"}

func (a *app) screenshotCommand() *cobra.Command {
	var (
		options client.ScreenshotOptions
		output  string
	)
	cmd := &cobra.Command{
		Use:     "screenshot [NAME]",
		Short:   "Save a picture of the screen",
		Example: "  belljar screenshot -o desk.png\n  belljar screenshot work --scale 0.5 --format jpeg -o - > small.jpg",
	}
	f := cmd.Flags()
	f.StringVarP(&output, "output", "o", "", "the `FILE` to write, or - for standard output (default screenshot-TIME.png)")
	f.StringVar(&options.Format, "format", "", "the `FORMAT`: png or jpeg (default: by the file's ending)")
	f.Var(valueFlag("N", &options.Quality, parseCount), "quality", "1 to 100, for jpeg")
	f.StringVar(&options.Region, "region", "", "only the box `X,Y,W,H`")
	f.Float64Var(&options.Scale, "scale", 1, "the `FACTOR` for each side")
	f.BoolVar(&options.Cursor, "cursor", false, "draw the pointer")
	f.Var(optionalFlag("DURATION", &options.SettleMS, parseMilliseconds), "settle", "wait until the screen has been quiet this long")
	f.Var(optionalFlag("DURATION", &options.TimeoutMS, parseMilliseconds), "timeout", "the longest wait for quiet (default 2s)")
	offer(cmd, "format", "png", "jpeg")
	cobra.CheckErr(cmd.MarkFlagFilename("output"))
	return onSandbox(cmd, 0, func(ctx context.Context, t target, _ []string) error {
		options.Format = cmp.Or(options.Format, formatOfExtension[strings.ToLower(filepath.Ext(output))])
		return a.screenshot(ctx, t, options, output)
	})
}

func (a *app) screenshot(ctx context.Context, t target, options client.ScreenshotOptions, output string) error {
	switch {
	case output == "-" && !a.json && isTerminal(a.stdout):
		return usagef("A terminal cannot show a picture. Redirect the output, or name a file.")
	case formatOfExtension[strings.ToLower(filepath.Ext(t.ref))] != "":
		return usagef("%s is not a sandbox. Name the file with -o.", t.ref)
	case options.Scale <= 0:
		return usagef("--scale must be above 0.")
	}
	shot, err := t.Screenshot(ctx, t.ref, options)
	if err != nil {
		return err
	}
	if options.SettleMS != nil && !shot.Settled {
		a.note("The screen was still changing.")
	}
	if output == "-" {
		if a.json {
			return a.printJSON(shot)
		}
		_, err := a.stdout.Write(shot.Data)
		return err
	}
	output = cmp.Or(output, "screenshot-"+time.Now().Format("20060102-150405.000")+"."+shot.Format)
	if _, err := saveAs(output, bytes.NewReader(shot.Data)); err != nil {
		return err
	}
	saved := map[string]any{"path": output, "format": shot.Format, "width": shot.Width, "height": shot.Height, "settled": shot.Settled}
	return a.result(saved, "%s", output)
}
