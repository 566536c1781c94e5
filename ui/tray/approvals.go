package tray

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"belljar/app/client"
)

const (
	// steadyAfter is longer than a person takes to stop a click.
	steadyAfter = 700 * time.Millisecond
	// linger keeps an empty window open, for the last outcome to be read and for
	// the sites that a page asks for next.
	linger = 8 * time.Second
)

// ApprovalsView is what the approvals window shows.
type ApprovalsView struct {
	Requests []Request
	// Outcome is what the last answer changed.
	Outcome Notice
}

// Approvals is the model of the one window in which sandboxes ask for more.
type Approvals struct {
	tray *Tray

	mu      sync.Mutex
	ctx     context.Context
	window  Window[ApprovalsView]
	shown   []Request
	outcome Notice
	// These are by the Key of a request.
	steadyAt map[string]time.Time
	busy     map[string]bool
	// waited says, of each pending approval, whether a connection waited for it.
	waited   map[string]bool
	answered time.Time
}

// set takes the pending approvals, and opens the window if one is news.
func (a *Approvals) set(ctx context.Context, approvals []client.Approval, sandboxes []client.Sandbox) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ctx = ctx
	news, waited := false, map[string]bool{}
	for _, approval := range approvals {
		before, known := a.waited[approval.ID]
		waited[approval.ID] = approval.WaitingUntil != nil
		news = news || !known || waited[approval.ID] && !before
	}
	var keys []string
	for _, r := range a.shown {
		keys = append(keys, r.Key)
	}
	requests := groupRequests(approvals, sandboxes, keys)
	still := 0
	for still < min(len(requests), len(a.shown)) && requests[still].sameAs(a.shown[still]) {
		still++
	}
	if len(requests) < len(a.shown) { // A list that is scrolled down moves as a whole when it shrinks.
		still = 0
	}
	a.notify(requests)
	a.waited, a.shown = waited, requests
	a.unsteady(still)
	if news {
		a.open()
	}
	a.draw()
}

// notify tells of the first request of each sandbox that had none waiting, so that a
// flood is one notification. It needs mu, and comes before shown is replaced.
func (a *Approvals) notify(requests []Request) {
	told := map[string]bool{}
	for _, r := range a.shown {
		told[r.approvals[0].Sandbox] = true
	}
	for _, r := range requests {
		if first := r.approvals[0]; !told[first.Sandbox] {
			told[first.Sandbox] = true
			title := "Sandbox " + plainName(first.SandboxName) + " " + cmp.Or(requestTitles[first.Kind], "asks for permission")
			if first.Kind == client.ApprovalImage {
				title = "An agent wants to download an image"
			}
			a.tray.shell.Notify(title, "Answer in Belljar's Requests window.")
		}
	}
}

var requestTitles = map[string]string{
	client.ApprovalHost: "wants to reach a new site", client.ApprovalFolder: "asks for a folder", client.ApprovalSecret: "wants to use a secret",
	client.ApprovalTakeover: "asks you to take over", client.ApprovalFiles: "offers you files", client.ApprovalSafety: "needs your yes",
}

// unsteady holds back a yes to the requests from the given one on. It needs mu,
// as do open and draw.
func (a *Approvals) unsteady(from int) {
	steadyAt := map[string]time.Time{}
	for i, r := range a.shown {
		if steadyAt[r.Key] = a.steadyAt[r.Key]; i >= from {
			steadyAt[r.Key] = time.Now().Add(steadyAfter)
		}
	}
	if a.steadyAt = steadyAt; from < len(a.shown) {
		time.AfterFunc(steadyAfter, a.redraw)
	}
}

func (a *Approvals) open() {
	if a.window == nil {
		a.window, a.outcome = a.tray.shell.ApprovalsWindow(a), Notice{}
		a.unsteady(0)
	}
}

func (a *Approvals) draw() {
	switch {
	case a.window == nil:
		return
	case len(a.shown) == 0 && len(a.busy) == 0 && time.Since(a.answered) >= linger:
		a.window.Close()
		a.window = nil
		return
	}
	view := ApprovalsView{Requests: slices.Clone(a.shown), Outcome: a.outcome}
	for i := range view.Requests {
		r := &view.Requests[i]
		r.Steady, r.Busy = !time.Now().Before(a.steadyAt[r.Key]), a.busy[r.Key]
	}
	a.window.Draw(view)
}

func (a *Approvals) redraw() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.draw()
}

func (a *Approvals) raise() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.open()
	if a.draw(); a.window != nil {
		a.window.Raise()
	}
}

// Closed says that the person closed the window. The requests stay in the menu.
func (a *Approvals) Closed() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.window = nil
}

// Answer answers a request as it was drawn, whatever has joined it since.
func (a *Approvals) Answer(r Request, choice Choice, subdomains bool) {
	if r.Steady || !choice.Allow {
		a.begin([]Request{r}, client.Answer{Allow: choice.Allow, Scope: choice.Scope, Subdomains: subdomains && r.Subdomains != ""})
	}
}

// RefuseAll says no to each of the requests, for as long as its sandbox lasts.
func (a *Approvals) RefuseAll(requests []Request) {
	a.begin(requests, client.Answer{Scope: refuse.Scope})
}

func (a *Approvals) begin(requests []Request, answer client.Answer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	requests = slices.DeleteFunc(slices.Clone(requests), func(r Request) bool { return a.busy[r.Key] })
	if len(requests) == 0 {
		return
	}
	var group []client.Approval
	for _, r := range requests {
		a.busy[r.Key], group = true, append(group, r.approvals...)
	}
	a.draw()
	go func(ctx context.Context) {
		outcome, err := a.answer(ctx, group, answer)
		a.mu.Lock()
		defer a.mu.Unlock()
		for _, r := range requests {
			delete(a.busy, r.Key)
		}
		if a.outcome = (Notice{Text: clip(oneLine(outcome))}); err != nil && !errors.Is(err, context.Canceled) {
			a.outcome = failureNotice(err)
		}
		a.answered = time.Now()
		time.AfterFunc(linger, a.redraw)
		a.draw()
	}(a.ctx)
}

func (a *Approvals) answer(ctx context.Context, group []client.Approval, answer client.Answer) (outcome string, err error) {
	err = a.tray.call(ctx, func(c *client.Client) error {
		if group[0].Kind == client.ApprovalFolder && answer.Allow {
			outcome, err = a.giveFolder(ctx, c, group[0], answer)
			return err
		}
		if group[0].Kind == client.ApprovalFiles && answer.Allow {
			outcome, err = a.saveFiles(ctx, c, group[0], answer)
			return err
		}
		var outcomes []string
		for _, approval := range group {
			answered, err := c.Answer(ctx, approval.ID, answer)
			if err == nil {
				outcomes = append(outcomes, answered.Outcome)
			} else if stillPending(ctx, c, approval) {
				return err
			}
		}
		outcome = sumUp(outcomes)
		return nil
	})
	if err == nil && group[0].Kind == client.ApprovalTakeover && answer.Allow {
		a.tray.Do(ctx, Command{View, group[0].Sandbox})
	}
	return outcome, err
}

// stillPending is false if an answer failed only because an earlier one covered it.
func stillPending(ctx context.Context, c *client.Client, approval client.Approval) bool {
	now, err := c.Approval(ctx, approval.Sandbox, approval.ID, 0)
	return err == nil && now.Status == client.ApprovalPending || err != nil && !overtaken(err)
}

func sumUp(outcomes []string) string {
	switch len(outcomes) {
	case 0:
		return "That was settled already."
	case 1:
		return outcomes[0]
	}
	return outcomes[0] + " The same goes for " + count(len(outcomes)-1, "more request", "more requests") + "."
}

func (a *Approvals) giveFolder(ctx context.Context, c *client.Client, approval client.Approval, answer client.Answer) (outcome string, err error) {
	path, picked := a.tray.pickFolder(ctx, "Choose the folder to share with "+oneLine(approval.SandboxName))
	if !picked {
		return "", nil
	}
	answer.Folder = &client.Folder{Path: path}
	err = a.tray.withProgress(ctx, sharingTitle(path), func(ctx context.Context, _ func(client.Progress)) error {
		answered, err := c.Answer(ctx, approval.ID, answer)
		if err == nil {
			outcome = answered.Outcome
		}
		return err
	})
	if err == nil {
		go a.tray.reportLeftOut(ctx, approval.Sandbox)
	}
	return outcome, err
}
