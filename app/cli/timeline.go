package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"belljar/app/client"
)

const (
	timelinePage = 1000
	followWait   = 30 * time.Second
)

func (a *app) timelineCommand() *cobra.Command {
	var (
		query  client.TimelineQuery
		last   int
		follow bool
	)
	cmd := &cobra.Command{
		Use:     "timeline [NAME]",
		Short:   "Show what happened in a sandbox, also after it is deleted",
		Example: "  belljar timeline --follow\n  belljar timeline work --kind alert,network\n  belljar timeline export work -o work.html",
	}
	f := cmd.Flags()
	f.StringSliceVar(&query.Kinds, "kind", nil, "only entries of these `KINDS`")
	f.Int64Var(&query.After, "after", 0, "only entries after the one with this `NUMBER`")
	f.Var(valueFlag("N", &last, parseCount), "last", "only the last so many")
	f.BoolVarP(&follow, "follow", "f", false, "go on until Ctrl-C, or until the sandbox is deleted")
	offer(cmd, "kind", client.KindLifecycle, client.KindAction, client.KindExec, client.KindFile, client.KindNetwork,
		client.KindSecret, client.KindApproval, client.KindTakeover, client.KindAlert, client.KindTrimmed)
	verify := &cobra.Command{Use: "verify [NAME]", Short: "Look for an edited, dropped or cut-off entry; the status is 1 if there is one"}
	cmd.AddCommand(onTimeline(verify, a.verifyTimeline), a.exportCommand(), a.recordingCommand())
	return onTimeline(cmd, func(ctx context.Context, t target, _ []string) (err error) {
		if last > 0 {
			if query.After, err = beforeLast(ctx, t, query, last); err != nil {
				return err
			}
		}
		if err = a.printTimeline(ctx, t, query, follow); follow && ctx.Err() != nil {
			return nil //nolint:nilerr // Ctrl-C is how it is meant to end.
		}
		return err
	})
}

// beforeLast returns the seq after which the query has n entries, or all that it has.
func beforeLast(ctx context.Context, t target, query client.TimelineQuery, n int) (int64, error) {
	for query.Newest = true; n > 0; n -= query.Limit {
		query.Limit = min(n, timelinePage)
		page, err := t.Timeline(ctx, t.ref, query)
		if err != nil || !page.More {
			return query.After, err
		}
		query.Before = page.Events[0].Seq
	}
	return query.Before - 1, nil
}

func (a *app) printTimeline(ctx context.Context, t target, query client.TimelineQuery, follow bool) error {
	query.Limit = timelinePage
	for warned := false; ; {
		page, err := t.Timeline(ctx, t.ref, query)
		if err != nil {
			return err
		}
		for _, e := range page.Events {
			if err := a.result(e, "%s", timelineLine(e)); err != nil {
				return err
			}
			query.After = e.Seq
		}
		if len(page.Warnings) > 0 && !warned {
			a.note("Warning: %s", strings.Join(page.Warnings, " "))
			warned = true
		}
		if !page.More && (!follow || page.Deleted) {
			return nil
		}
		if follow {
			query.Wait = followWait
		}
	}
}

func timelineLine(e client.TimelineEvent) string {
	var details []string
	if e.Text != "" {
		details = append(details, fmt.Sprintf("%.200q", e.Text))
	}
	if e.Bytes > 0 {
		details = append(details, fmt.Sprintf("%d bytes", e.Bytes))
	}
	if e.ExitCode != nil {
		details = append(details, fmt.Sprintf("exit %d", *e.ExitCode))
	}
	if why := cmp.Or(e.Error, e.Reason); why != "" {
		details = append(details, why)
	}
	actor, summary := e.Actor, e.Summary
	if e.Viewer {
		actor += "/viewer"
	}
	if details != nil {
		summary += "  (" + strings.Join(details, "; ") + ")"
	}
	return fmt.Sprintf("%5d  %s  %-9s  %-7s  %s", e.Seq, localTime(e.Time), e.Kind, actor, summary)
}

func (a *app) verifyTimeline(ctx context.Context, t target, _ []string) error {
	v, err := t.VerifyTimeline(ctx, t.ref)
	if err != nil {
		return err
	}
	rows := [][]string{{fmt.Sprintf("The timeline is intact: %d entries, %d thumbnails, %d entries trimmed.", v.Entries, v.Thumbnails, v.Trimmed)}, {"Head: " + v.Head}}
	if !v.Intact {
		rows = [][]string{{"The timeline was tampered with or is damaged:"}}
	}
	for _, problem := range v.Problems {
		rows = append(rows, []string{"  " + problem})
	}
	for _, note := range v.Notes {
		rows = append(rows, []string{"Note: " + note})
	}
	if err := a.table(v, rows); err != nil || v.Intact {
		return err
	}
	return exitStatus(statusFailed)
}

func (a *app) exportCommand() *cobra.Command {
	var format, output string
	cmd := &cobra.Command{Use: "export [NAME]", Short: "Write the whole timeline as JSON Lines, or as one HTML file with its thumbnails"}
	cmd.Flags().StringVarP(&output, "output", "o", "-", "the `FILE` to write, or - for standard output")
	cmd.Flags().StringVar(&format, "format", "", "the `FORMAT`: jsonl or html (default: by the file's ending, else jsonl)")
	offer(cmd, "format", client.ExportJSONLines, client.ExportHTML)
	cobra.CheckErr(cmd.MarkFlagFilename("output"))
	return onTimeline(cmd, func(ctx context.Context, t target, _ []string) error {
		if ending := strings.ToLower(filepath.Ext(output)); ending == ".html" || ending == ".htm" {
			format = cmp.Or(format, client.ExportHTML)
		}
		content, err := t.ExportTimeline(ctx, t.ref, format)
		if err != nil {
			return err
		}
		defer content.Close()
		if output != "-" || !isTerminal(a.stdout) {
			return a.saveOutput(output, content)
		}
		text, err := io.ReadAll(content)
		if err == nil {
			_, err = io.WriteString(a.stdout, plainLines(string(text)))
		}
		return err
	})
}

func (a *app) recordingCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{Use: "recording [NAME]", Short: "Save the screen of a sandbox made with --record, as an animated PNG that a browser plays"}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `FILE` to write, or - for standard output (default recording-TIME.png)")
	cobra.CheckErr(cmd.MarkFlagFilename("output"))
	return onTimeline(cmd, func(ctx context.Context, t target, _ []string) error {
		if output == "-" && isTerminal(a.stdout) {
			return usagef("A terminal cannot show a picture. Redirect the output, or name a file.")
		}
		content, err := t.Recording(ctx, t.ref)
		if err != nil {
			return err
		}
		defer content.Close()
		return a.saveOutput(cmp.Or(output, "recording-"+time.Now().Format("20060102-150405")+".png"), content)
	})
}

func (a *app) saveOutput(output string, content io.Reader) error {
	if output == "-" {
		_, err := io.Copy(a.stdout, content)
		return err
	}
	size, err := saveAs(output, content)
	if err != nil {
		return err
	}
	return a.result(map[string]any{"path": output, "bytes": size}, "%s", output)
}
