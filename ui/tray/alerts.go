package tray

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"belljar/app/client"
)

// Alert is the alerts of one kind from one sandbox.
type Alert struct {
	Title string
	// Detail is about the last of them.
	Detail string
	// When says when that was, and how many there have been.
	When string
	// Gone is set if the sandbox has been deleted.
	Gone bool

	sandbox, kind string
	count         int
}

var alertTitles = map[string]string{
	client.AlertBlockedHost:      "tried to reach a site that is not allowed",
	client.AlertStrayPlaceholder: "tried to send a secret to the wrong site",
	client.AlertLargeUpload:      "is uploading a lot of data",
	client.AlertProtectedWrite:   "tried to change a file that can run by itself",
	client.AlertForbiddenRequest: "has an agent that tried something only you may do",
	client.AlertMemoryPressure:   "was suspended, as memory ran short",
}

// mostAlerts bounds the list; the timeline keeps them all.
const mostAlerts = 100

// Alerts is the model of the alerts window: those that came since it was last cleared.
type Alerts struct {
	tray *Tray

	mu     sync.Mutex
	ctx    context.Context
	window Window[[]Alert]
	list   []Alert
}

// add notifies only of the first of a kind, so that a flood is one notification.
func (a *Alerts) add(ctx context.Context, event client.Event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ctx = ctx
	sandbox, last := event.Sandbox, event.Alert
	i := slices.IndexFunc(a.list, func(alert Alert) bool { return alert.sandbox == sandbox.ID && alert.kind == last.Alert })
	if i < 0 {
		title := "Sandbox " + plainName(sandbox.Title()) + " " + cmp.Or(alertTitles[last.Alert], "raised an alert")
		a.list = append(a.list[max(0, len(a.list)+1-mostAlerts):], Alert{Title: title, sandbox: sandbox.ID, kind: last.Alert})
		i = len(a.list) - 1
		a.tray.shell.Notify(title, "Open Belljar and choose Alerts to see what happened.")
	}
	alert := &a.list[i]
	alert.count += max(event.Count, 1)
	alert.Detail, alert.When = describeAlert(last), "At "+clock(event.Time, time.Now())
	if alert.count > 1 {
		alert.When = count(alert.count, "time", "times") + ", last at " + clock(event.Time, time.Now())
	}
	a.draw()
}

// forbiddenWishes say what an agent wanted, by a part of the route that it was refused.
var forbiddenWishes = []struct{ route, wish string }{
	{"/network", "to change the sites that it may reach"},
	{"/v1/approvals", "to see or answer the requests that wait for you"},
	{"/takeover", "to take the sandbox over, or to hand it back"},
	{"/v1/secrets", "to see or change your list of secrets"},
}

func describeAlert(alert *client.TimelineEvent) string {
	if alert.Alert == client.AlertForbiddenRequest { // The daemon's words are about routes and tokens.
		for _, known := range forbiddenWishes {
			if strings.Contains(alert.Summary, known.route) {
				return "It tried " + known.wish + ". Belljar refused."
			}
		}
		return "Belljar refused. The timeline says what it asked for."
	}
	detail := clip(visible(alert.Summary))
	if alert.Reason != "" && !strings.Contains(alert.Summary, alert.Reason) {
		detail += "\nWhy: " + clip(visible(alert.Reason))
	}
	return detail
}

// keep marks the alerts of sandboxes that are not among those given.
func (a *Alerts) keep(sandboxes []client.Sandbox) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for i, alert := range a.list {
		a.list[i].Gone = !slices.ContainsFunc(sandboxes, func(s client.Sandbox) bool { return s.ID == alert.sandbox })
	}
	a.draw()
}

// draw needs mu.
func (a *Alerts) draw() {
	a.tray.update(func(s *state) { s.alerts = len(a.list) })
	if a.window != nil {
		a.window.Draw(slices.Clone(a.list))
	}
}

func (a *Alerts) raise() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.window == nil {
		a.window = a.tray.shell.AlertsWindow(a)
	}
	a.draw()
	a.window.Raise()
}

// ShowTimeline opens the viewer on the timeline of the alert's sandbox.
func (a *Alerts) ShowTimeline(alert Alert) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tray.Do(a.ctx, Command{Timeline, alert.sandbox})
}

// Clear forgets the alerts and closes the window.
func (a *Alerts) Clear() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.window != nil {
		a.window.Close()
	}
	a.list, a.window = nil, nil
	a.draw()
}

// Closed says that the person closed the window.
func (a *Alerts) Closed() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.window = nil
}
