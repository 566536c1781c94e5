package tray

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"belljar/app/client"
)

var stepNames = []string{"Check this computer", "Install the sandbox's desktop", "Try it out", "Get it ready to open quickly"}

// How long a template takes. The longer is assumed until the processor's help is proved, so that the time left does not grow.
const emulatedTemplate, isolatedTemplate = 80 * time.Second, 20 * time.Second

// preparation is the first run's work, on show.
type preparation struct {
	visit
	job context.Context

	mu       sync.Mutex
	forecast *forecast
}

// check does all that is yet to be done, and ends on the choices, a fix or a failure.
func (v visit) check(job context.Context) {
	p := &preparation{visit: v, job: job, forecast: newForecast(time.Now(), 2*time.Second, time.Minute, 20*time.Second, emulatedTemplate)}
	stop := eachSecond(job, p.draw)
	fix, err := p.work()
	stop()
	switch {
	case err != nil:
		v.failed(job, "Belljar could not be set up", err, v.check)
	case fix != nil:
		v.offerFix(job, fix)
	default:
		_ = os.WriteFile(filepath.Join(homeFolder(), welcomedFile), nil, 0o600) // Without it, the next launch only checks again.
		p.choices(job)
	}
}

func (p *preparation) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	percent, left := p.forecast.says(time.Now())
	page := Page{
		Title: "Getting Belljar ready", Text: "This is needed only once. You can use your computer meanwhile.",
		Percent: percent, Left: left, Buttons: []Button{p.button("Cancel", p.paused)},
	}
	for i, name := range stepNames {
		page.Steps = append(page.Steps, Step{Name: name, Done: i < p.forecast.step, Doing: i == p.forecast.step})
	}
	p.show(p.job, page)
}

func (p *preparation) note(change func(*forecast)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(p.forecast)
}

func (p *preparation) next() {
	p.note(func(f *forecast) { f.next(time.Now()) })
	p.draw()
}

func (p *preparation) progress(progress client.Progress) {
	p.note(func(f *forecast) { f.part = float64(progress.Percent) / 100 })
}

func (p *preparation) work() (fix *hostFix, err error) {
	if err := p.tray.start(p.job); err != nil {
		return nil, err
	}
	err = p.tray.call(p.job, func(c *client.Client) error {
		doctor, err := c.Doctor(p.job)
		if err != nil {
			return err
		}
		if fix, err = p.findFix(p.job, doctor); fix != nil || err != nil {
			return err
		}
		p.next()
		if _, err := c.BuildImage(p.job, client.BuildRequest{}, p.progress); err != nil {
			return err
		}
		p.next()
		if err := p.tryOut(c); err != nil {
			return err
		}
		p.next()
		return p.awaitTemplate(c)
	})
	return fix, err
}

// tryOut starts a sandbox, unless one has been started before. The daemon then makes a template.
func (p *preparation) tryOut(c *client.Client) error {
	// With the image there, this also proves whether the processor's help works.
	doctor, err := c.Doctor(p.job)
	if err != nil {
		return err
	}
	if p.emulated = !isolates(doctor); !p.emulated {
		p.note(func(f *forecast) { f.usual[len(f.usual)-1] = isolatedTemplate })
	}
	list, err := c.List(p.job)
	if err != nil {
		return err
	}
	templates, err := c.Templates(p.job)
	if err != nil || len(list.Sandboxes) > 0 || len(templates.Templates) > 0 {
		return err
	}
	lease, err := c.Lease(p.job, client.CreateRequest{Name: "trying-it-out", Image: "linux", Profile: client.ProfileOffline, Persistent: new(false)})
	if err != nil {
		return err
	}
	defer lease.Close()
	id := lease.Sandbox.ID
	if _, err := c.WaitReady(p.job, id, nil); err != nil {
		return err
	}
	// The person never saw it, so it is not to be among their deleted sandboxes.
	if c.Delete(p.job, id) == nil {
		_ = c.RemoveHistory(p.job, id)
	}
	return nil
}

// awaitTemplate ends when none is being made. One that fails costs only speed.
func (p *preparation) awaitTemplate(c *client.Client) error {
	for wait(p.job, time.Second) {
		list, err := c.Templates(p.job)
		if err != nil || !slices.ContainsFunc(list.Templates, func(t client.Template) bool { return !t.Ready }) {
			return err
		}
	}
	return p.job.Err()
}

// eachSecond calls do at once, and again until stop has returned.
func eachSecond(ctx context.Context, do func()) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var ticker sync.WaitGroup
	ticker.Go(func() {
		for do(); wait(ctx, time.Second); {
			do()
		}
	})
	return func() {
		cancel()
		ticker.Wait()
	}
}

// wait reports false if ctx ends first.
func wait(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
