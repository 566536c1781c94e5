package tray

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/adrg/xdg"

	"belljar/app/client"
)

// problemReport is the window of "Report a problem".
type problemReport struct{ pager }

func newProblemReport(t *Tray) *problemReport {
	return &problemReport{pager{tray: t, title: "Report a problem – Belljar"}}
}

// ReportProblem opens the window that saves the logs and the self-test. It does not block.
func (t *Tray) ReportProblem(ctx context.Context) { t.report.open(ctx, t.report.explain(ctx)) }

func (r *problemReport) explain(ctx context.Context) func(context.Context) {
	return func(job context.Context) {
		r.show(job, Page{
			Title: "Report a problem", Text: "Belljar saves one file, which you can give to somebody who helps you. It sends nothing. The file holds:",
			Points: []string{
				"Belljar's version, and the kind of computer that you have;",
				"its log, without the names of your files, sites and sandboxes;",
				"the result of a self-test, which takes a few minutes.",
			},
			Details: "It never holds a password, a key, or anything that was seen or typed in a sandbox.",
			Buttons: []Button{r.closes("Cancel"), r.saves(ctx, "Save the report", true).main()},
		})
	}
}

func (t *Tray) reportButton(ctx context.Context) Button {
	return Button{Label: "Report a problem", Do: func() { t.ReportProblem(ctx) }}
}

// offerReport tells of trouble in a window of its own.
func (t *Tray) offerReport(ctx context.Context, title, text string, others ...Button) {
	p := &t.trouble
	report := Button{Label: "Report a problem", Do: func() {
		p.close()
		t.ReportProblem(ctx)
	}}
	p.run(ctx, func(job context.Context) {
		p.show(job, Page{Title: title, Text: text, Buttons: slices.Concat([]Button{report}, others, []Button{p.closes("Close").main()})})
	})
}

func (r *problemReport) saves(ctx context.Context, label string, selfTest bool) Button {
	return r.leadsTo(ctx, label, func(job context.Context) {
		working := Page{Title: "Saving the report", Buttons: []Button{r.closes("Cancel")}}
		if selfTest {
			working.Text = "Belljar starts an empty sandbox and tests it. Yours are left alone."
			working.Buttons = append(working.Buttons, r.saves(ctx, "Skip the self-test", false))
		}
		f := newForecast(time.Now(), map[bool]time.Duration{true: 2 * time.Minute, false: 3 * time.Second}[selfTest])
		stop := eachSecond(job, func() {
			working.Percent, working.Left = f.says(time.Now())
			r.show(job, working)
		})
		saved, err := client.SaveReport(job, reportPath(time.Now()), selfTest)
		stop()
		if err != nil {
			r.show(job, Page{Title: "The report was not saved", Details: failureNotice(err).Text, Buttons: []Button{r.closes("Close"), r.saves(ctx, "Try again", selfTest).main()}})
			return
		}
		// The page names the folder, should no file manager open.
		reveal := func() { go func() { _ = r.tray.shell.Reveal(filepath.Dir(saved.Path)) }() }
		r.show(job, Page{
			Title: "The report is saved", Details: visible(saved.Path),
			Text:    "Nothing was sent. You can look inside the file first, and then attach it to a message that says what went wrong.",
			Buttons: []Button{r.closes("Close"), {Label: "Show the folder", Main: true, Do: reveal}},
		})
		r.raise(job)
	})
}

// reportPath is in Downloads, where there is such a folder.
func reportPath(now time.Time) string {
	folder := xdg.UserDirs.Download
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		folder = xdg.Home
	}
	return filepath.Join(folder, now.Format("belljar-report-2006-01-02-150405.zip"))
}
