// Package approvals keeps the questions that wait for the owner, and the
// connections that wait for the answers.
package approvals

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"belljar/app/client"
	"belljar/app/events"
	"belljar/app/fault"
	"belljar/app/settings"
	"belljar/app/tokens"
)

// Sandbox is what an approval is about. But for Apply, its methods are called
// with the desk locked.
type Sandbox interface {
	View() client.Sandbox
	Note(client.TimelineEvent)
	// Context ends with the sandbox.
	Context() context.Context
	// Standing is what the sandbox's grants say about a question now.
	Standing(Question) Standing
	// Apply makes an answer so, and says what it changed in words that an agent
	// may read.
	Apply(context.Context, Question, client.Answer) (outcome string, err error)
}

// Standing is whether a question is still open.
type Standing struct {
	// Status is that of an Approval.
	Status string
	// Outcome says why it is not pending.
	Outcome string
	// Scopes are those of an answer that would work, while it is pending.
	Scopes []string
}

// Desk holds the approvals of every sandbox.
type Desk struct {
	events *events.Bus
	config func() *settings.Config

	mu sync.Mutex
	// entries is oldest first, and keeps settled ones for a while.
	entries   []*entry
	listeners int
	// unheard is closed while nobody listens.
	unheard chan struct{}
}

type entry struct {
	approval client.Approval
	question Question
	sandbox  Sandbox
	settled  chan struct{}
	timer    *time.Timer
	// waiting counts the connections that are held.
	waiting int
	// changed is set while an event about waiting is due, and shownWaiting is
	// what the last event said.
	changed, shownWaiting bool
	// answering is set while an answer is applied.
	answering bool
	// pass lets one more connection through.
	pass bool
}

func (e *entry) pending() bool { return e.approval.Status == client.ApprovalPending }

// NewDesk returns a desk at which nobody listens.
func NewDesk(bus *events.Bus, config func() *settings.Config) *Desk {
	d := &Desk{events: bus, config: config, unheard: make(chan struct{})}
	close(d.unheard)
	return d
}

// List returns the pending approvals, oldest first.
func (d *Desk) List() []client.Approval {
	d.mu.Lock()
	defer d.mu.Unlock()
	list := []client.Approval{}
	for _, e := range d.entries {
		if e.pending() {
			list = append(list, e.approval)
		}
	}
	return list
}

// Request puts an agent's question, unless the same one is pending. One that the
// sandbox's grants answer comes back settled.
func (d *Desk) Request(s Sandbox, asker string, req client.ApprovalRequest) (client.Approval, error) {
	q, reason, err := parseRequest(req, d.config())
	if err != nil {
		return client.Approval{}, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	e, err := d.put(s, q, asker, reason, nil)
	if err != nil {
		return client.Approval{}, err
	}
	return e.approval, nil
}

// Await returns one of a sandbox's approvals once it is settled, or as it is
// when ctx ends.
func (d *Desk) Await(ctx context.Context, s Sandbox, id string) (client.Approval, error) {
	d.mu.Lock()
	e := d.find(func(e *entry) bool { return e.sandbox == s && e.approval.ID == id })
	d.mu.Unlock()
	if e == nil {
		return client.Approval{}, notFound(id)
	}
	select {
	case <-e.settled:
	case <-ctx.Done():
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return e.approval, nil
}

func notFound(id string) error {
	return fault.New(fault.NotFound, "There is no approval %.80q.", id).WithHint("It may have expired. `belljar allow --list` shows those that are pending.")
}

// The methods from here on need d.mu.

func (d *Desk) find(match func(*entry) bool) *entry {
	if i := slices.IndexFunc(d.entries, match); i >= 0 {
		return d.entries[i]
	}
	return nil
}

func (d *Desk) those(match func(*entry) bool) []*entry {
	return slices.DeleteFunc(slices.Clone(d.entries), func(e *entry) bool { return !match(e) })
}

// put returns the entry for a question, which is new unless one was pending.
// until is set if a connection is about to wait for it.
func (d *Desk) put(s Sandbox, q Question, asker, reason string, until *time.Time) (*entry, error) {
	if err := context.Cause(s.Context()); err != nil {
		return nil, err
	}
	if e := d.find(func(e *entry) bool { return e.sandbox == s && e.question == q && e.pending() }); e != nil {
		d.keep(e)
		// A reason never changes under the eyes of the owner.
		if e.approval.Reason == "" && reason != "" {
			e.approval.Asker, e.approval.Reason = asker, reason
			d.announce(e)
			d.note(e, asker, "Asked for "+q.String())
		}
		return e, nil
	}
	standing, config := s.Standing(q), d.config()
	open := standing.Status == client.ApprovalPending
	alike := d.those(func(e *entry) bool { return e.sandbox == s && e.question.Kind == q.Kind && e.pending() == open })
	if len(alike) >= settings.Approvals.In(config) {
		if open {
			return nil, settings.Approvals.Refusal(config, fault.NoCapacity, "The number of this sandbox's pending approvals")
		}
		d.forget(alike[0])
	}
	e := d.add(s, q, standing)
	e.approval.Asker, e.approval.Reason = asker, reason
	if open {
		e.approval.WaitingUntil = until
		d.announce(e)
		d.note(e, asker, "Asked for "+q.String())
	} else {
		close(e.settled)
	}
	return e, nil
}

func (d *Desk) add(s Sandbox, q Question, standing Standing) *entry {
	view := s.View()
	e := &entry{question: q, sandbox: s, settled: make(chan struct{}), approval: client.Approval{
		ID: "ap_" + strings.ToLower(rand.Text()[:12]), Sandbox: view.ID, SandboxName: view.Name, Profile: view.Profile,
		Kind: q.Kind, Subject: q.Subject, Site: q.Site(), Files: q.Files(), CreatedAt: time.Now().UTC(),
		Status: standing.Status, Outcome: standing.Outcome, Scopes: append([]string{}, standing.Scopes...),
	}}
	d.entries = append(d.entries, e)
	d.keep(e)
	return e
}

// keep gives an entry its time from now: on the list, or to be read once settled.
func (d *Desk) keep(e *entry) {
	listed := time.Duration(settings.ApprovalListedS.In(d.config())) * time.Second
	if e.pending() {
		e.approval.ExpiresAt = time.Now().Add(listed).UTC()
	}
	if e.timer != nil {
		e.timer.Stop()
	}
	var timer *time.Timer
	timer = time.AfterFunc(listed, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		switch {
		case e.timer != timer: // It was kept just as this fired.
		case e.answering:
			d.keep(e)
		case e.pending():
			d.settle(e, client.ApprovalExpired, client.ActorBelljar, "Nobody answered.")
		default:
			d.forget(e)
		}
	})
	e.timer = timer
}

func (d *Desk) forget(e *entry) {
	e.timer.Stop()
	e.timer = nil
	d.entries = slices.DeleteFunc(d.entries, func(other *entry) bool { return other == e })
}

func (d *Desk) settle(e *entry, status, actor, outcome string) {
	e.approval.Status, e.approval.Outcome, e.approval.WaitingUntil = status, outcome, nil
	verb := map[string]string{client.ApprovalAllowed: "Allowed ", client.ApprovalDenied: "Refused ", client.ApprovalExpired: "No answer for "}
	d.note(e, actor, verb[status]+e.question.String())
	close(e.settled)
	d.keep(e)
	d.announce(e)
}

func (d *Desk) announce(e *entry) {
	e.shownWaiting = e.approval.WaitingUntil != nil
	kind := client.EventApprovalDone
	if e.pending() {
		kind = client.EventApproval
	}
	d.events.Publish(client.Event{Type: kind, Approval: new(e.approval)}, tokens.IsOwner)
}

func (d *Desk) note(e *entry, actor, summary string) {
	a, q := e.approval, e.question
	event := client.TimelineEvent{Kind: client.KindApproval, Actor: actor, Summary: summary, Host: q.Host, Port: q.Port, Reason: a.Reason}
	if !e.pending() {
		event.Allowed, event.Reason = new(a.Status == client.ApprovalAllowed), a.Outcome
	}
	if q.Kind == client.ApprovalSecret {
		event.Secret = q.Subject
	}
	e.sandbox.Note(event)
}
