package tray

import (
	"context"
	"sync"
)

// Page is one state of a window that leads the person through something. Empty parts are left out.
type Page struct {
	Title, Text string
	// Points are listed below the text.
	Points []string
	// Steps, with Percent and Left, are the work under way, which shows if Left is set.
	Steps   []Step
	Percent int
	Left    string
	// Choices are large, each with its Meaning.
	Choices []Button
	Warning string
	// Details is the cause of a failure, in the words of what failed.
	Details string
	// Buttons end the page, from left to right.
	Buttons []Button
}

// Step is a part of the work.
type Step struct {
	Name        string
	Done, Doing bool
}

// Button does something that does not block.
type Button struct {
	Label, Meaning string
	// Main marks the one that most people want.
	Main bool
	Do   func()
}

// pager is a window of pages, and the one job that fills it.
type pager struct {
	tray  *Tray
	title string

	mu sync.Mutex
	// afterClose, if set, is called when the window has gone.
	afterClose func()
	// window is nil while it is closed.
	window Window[Page]
	stop   context.CancelFunc
}

// open starts the job in a new window, or else raises the one that is open.
func (p *pager) open(ctx context.Context, job func(context.Context)) {
	p.mu.Lock()
	window := p.window
	p.mu.Unlock()
	if window == nil {
		p.run(ctx, job)
	} else {
		window.Raise()
	}
}

// run ends the earlier job, whose pages are no longer shown, and starts this one.
func (p *pager) run(ctx context.Context, job func(context.Context)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.window == nil {
		p.window = p.tray.shell.PageWindow(p.title, p.close)
	} else {
		p.stop()
	}
	ctx, p.stop = context.WithCancel(ctx)
	go job(ctx)
}

// show draws a job's page, unless the job has been ended.
func (p *pager) show(job context.Context, page Page) {
	p.whileAt(job, func() { p.window.Draw(page) })
}

func (p *pager) raise(job context.Context) { p.whileAt(job, func() { p.window.Raise() }) }

func (p *pager) whileAt(job context.Context, do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if job.Err() == nil {
		do()
	}
}

// close also ends the job.
func (p *pager) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.window != nil {
		p.stop()
		p.window.Close()
		if p.window = nil; p.afterClose != nil {
			go p.afterClose()
		}
	}
}

// leadsTo is a button that starts another job. ctx must outlast the present one.
func (p *pager) leadsTo(ctx context.Context, label string, job func(context.Context)) Button {
	return Button{Label: label, Do: func() { p.run(ctx, job) }}
}

func (p *pager) closes(label string) Button { return Button{Label: label, Do: p.close} }

func (b Button) main() Button {
	b.Main = true
	return b
}

func (b Button) meaning(text string) Button {
	b.Meaning = text
	return b
}
