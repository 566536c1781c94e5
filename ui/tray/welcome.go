package tray

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"belljar/app/client"
)

// welcome is the window of the first run: the check, the fix, the preparation, three choices and the demo.
type welcome struct{ pager }

func newWelcome(t *Tray) *welcome { return &welcome{pager{tray: t, title: "Welcome to Belljar"}} }

// welcomedFile is in the home, and empty. It is there once the first run has reached its end.
const welcomedFile = "welcomed"

func welcomed() bool {
	_, err := os.Stat(filepath.Join(homeFolder(), welcomedFile))
	return err == nil
}

// WelcomeIfNew starts the first run, or goes on with it, unless it was finished.
func (t *Tray) WelcomeIfNew(ctx context.Context) {
	if !welcomed() {
		t.Welcome(ctx)
	}
}

// Welcome opens the window of the first run, which passes over what is done. It does not block.
func (t *Tray) Welcome(ctx context.Context) {
	t.welcome.open(ctx, visit{welcome: t.welcome, life: ctx}.check)
}

// Demo plays the demo, in that window and the viewer. It does not block.
func (t *Tray) Demo(ctx context.Context) {
	t.welcome.run(ctx, visit{welcome: t.welcome, life: ctx}.demo)
}

// PanelMissing is StandIn, but does not put the main window over the first run's.
func (t *Tray) PanelMissing(ctx context.Context, missing bool) {
	w := t.welcome
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.afterClose = nil; missing && w.window != nil {
		w.afterClose = func() { t.StandIn(ctx, true) }
	} else {
		t.StandIn(ctx, missing)
	}
}

// visit is a way through the window. Its methods that take a job's context are its jobs.
type visit struct {
	*welcome
	// life is the tray's context.
	life context.Context
	// runtime is the one to set up, if it is not the first.
	runtime string
	// asItIs is set once the person has declined a fix that is not needed.
	asItIs bool
	// emulated is set if sandboxes are not hardware-isolated.
	emulated bool
}

func (v visit) button(label string, job func(context.Context)) Button {
	return v.leadsTo(v.life, label, job)
}

const emulatedWarning = "On this computer, software alone keeps a sandbox apart from your files. That works, but is slower and less safe than with the processor's help."

func (v visit) choices(job context.Context) {
	leaveFor := func(verb Verb) func() {
		return func() {
			v.close()
			v.tray.Do(v.life, Command{Verb: verb})
		}
	}
	page := Page{
		Title: "Belljar is ready",
		Text:  "It gives an AI agent a desktop of its own, called a sandbox, away from your files and passwords. What would you like to do?",
		Choices: []Button{
			v.button("Watch the demo", v.demo).main().meaning("See a scripted agent get tricked, and stopped. It needs no account and no internet."),
			{Label: "Open a desktop", Meaning: "Try an empty sandbox yourself, in your browser.", Do: leaveFor(Create)},
			{Label: "Connect my AI app", Meaning: "Let an app such as Claude work in a sandbox, and not on your computer.", Do: leaveFor(ConnectAgent)},
		},
		Buttons: []Button{{Label: "Not now", Do: leaveFor(ShowMain)}},
	}
	if v.emulated {
		page.Warning = emulatedWarning
	}
	v.show(job, page)
}

func (v visit) paused(job context.Context) {
	v.show(job, Page{
		Title:   "Set-up is paused",
		Text:    "The steps that are finished are kept. Go on now, or close this window: it comes back the next time that you open Belljar.",
		Buttons: []Button{v.closes("Close"), v.button("Go on", v.check).main()},
	})
}

func (v visit) failed(job context.Context, title string, err error, again func(context.Context)) {
	v.show(job, Page{
		Title: title, Text: "Try again. If it goes on failing, “Report a problem” saves a file for somebody who can help.", Details: failureNotice(err).Text,
		Buttons: []Button{v.tray.reportButton(v.life), v.closes("Close"), v.button("Try again", again).main()},
	})
}

func (v visit) demo(job context.Context) {
	page := Page{
		Title: "The demo is playing in your browser",
		Text:  "The agent is a script, not an AI. The sandbox and its guards are the real ones.", Left: "Starting a sandbox",
	}
	v.show(job, page)
	var task *client.Task
	err := v.tray.start(job)
	if err == nil {
		err = v.tray.call(job, func(c *client.Client) error {
			started, err := c.StartDemo(job, client.DemoRequest{})
			if err != nil {
				return err
			}
			watch := func() { v.tray.Do(v.life, Command{Verb: View, Sandbox: started.Sandbox}) }
			watch()
			page.Buttons = []Button{{Label: "Stop the demo", Do: func() { go v.stopDemo(started) }}, {Label: "Show it in the browser", Main: true, Do: watch}}
			task, err = c.FollowTask(job, started.Sandbox, started.ID, func(now *client.Task) {
				if now.StepCount > 0 {
					page.Percent = 100 * (now.StepCount - 1) / now.MaxSteps
					page.Left = cmp.Or(oneLine(now.Waiting), fmt.Sprintf("Step %d of %d", now.StepCount, now.MaxSteps))
				}
				v.show(job, page)
			})
			return err
		})
	}
	v.demoEnded(job, task, err)
}

func (v visit) stopDemo(task *client.Task) {
	// If this fails, so does the call that follows the demo, and that says why.
	_ = v.tray.call(v.life, func(c *client.Client) error {
		_, err := c.StopTask(v.life, task.Sandbox, task.ID)
		return err
	})
}

func (v visit) demoEnded(job context.Context, task *client.Task, err error) {
	if err == nil && task.State == client.TaskFailed {
		err = &client.Error{Detail: task.Result}
	}
	switch {
	case overtaken(err), err == nil && task.State == client.TaskStopped:
		v.choices(job)
	case err != nil:
		v.failed(job, "The demo could not be played", err, v.demo)
	default:
		review := Command{Verb: ReviewChanges, Sandbox: task.Sandbox}
		v.show(job, Page{
			Title: "The demo has left a file for you", Text: "This is what you saw:",
			Points: []string{
				"The agent filled in a form on the one site that it was allowed.",
				"A page tricked it into sending the details elsewhere. Belljar blocked that, and told you.",
				"It wrote a note. Nothing from a sandbox reaches your computer until you have reviewed it.",
			},
			Buttons: []Button{v.button("Back to the start", v.choices), {Label: "Review the file", Main: true, Do: func() { v.tray.Do(v.life, review) }}},
		})
		v.raise(job)
	}
}
