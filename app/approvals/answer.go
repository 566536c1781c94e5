package approvals

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/tokens"
)

// Answer applies the owner's answer, and settles all that it covers.
func (d *Desk) Answer(ctx context.Context, id string, answer client.Answer) (client.Answered, error) {
	e, answer, others, err := d.beginAnswer(strings.ToLower(strings.TrimSpace(id)), answer)
	if err != nil {
		return client.Answered{}, err
	}
	outcome, err := e.sandbox.Apply(ctx, e.question, answer)

	d.mu.Lock()
	defer d.mu.Unlock()
	e.answering = false
	if err != nil {
		d.review(e.sandbox)
		return client.Answered{}, err
	}
	if e.pending() {
		d.settleBy(e, answer, outcome)
	}
	if answer.Subdomains && answer.Scope == client.ScopeOnce {
		for _, other := range others {
			if other.pending() && !other.answering && e.question.sharesSite(other.question) {
				d.settleBy(other, answer, outcome)
			}
		}
	}
	d.review(e.sandbox)
	answered := client.Answered{Approval: e.approval, Settled: []string{}}
	for _, other := range others {
		if !other.pending() {
			answered.Settled = append(answered.Settled, other.approval.ID)
		}
	}
	return answered, nil
}

// beginAnswer keeps a second answer out. It returns the tidied answer, and the
// sandbox's other pending approvals.
func (d *Desk) beginAnswer(id string, answer client.Answer) (e *entry, _ client.Answer, others []*entry, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch e = d.find(func(e *entry) bool { return e.approval.ID == id }); {
	case e == nil:
		return nil, answer, nil, notFound(id)
	case e.answering:
		return nil, answer, nil, fault.New(fault.Conflict, "The approval is being answered already.")
	case !e.pending():
		return nil, answer, nil, fault.New(fault.Conflict, "The approval is %s already. %s", e.approval.Status, e.approval.Outcome)
	}
	answer.Scope = cmp.Or(strings.ToLower(strings.TrimSpace(answer.Scope)), defaultScope(e.approval))
	if err := checkAnswer(e.approval, answer); err != nil {
		return nil, answer, nil, err
	}
	e.answering = true
	return e, answer, d.those(func(other *entry) bool { return other != e && other.sandbox == e.sandbox && other.pending() }), nil
}

func defaultScope(a client.Approval) string {
	if slices.Contains(a.Scopes, client.ScopeSandbox) {
		return client.ScopeSandbox
	}
	return client.ScopeOnce
}

func checkAnswer(a client.Approval, answer client.Answer) error {
	scopes := a.Scopes
	if !answer.Allow {
		scopes = []string{client.ScopeOnce, client.ScopeSandbox, client.ScopeAlways}
	}
	switch {
	case !slices.Contains(scopes, answer.Scope):
		return fault.New(fault.Invalid, "The scope of this answer must be %s, not %.40q.", strings.Join(scopes, " or "), answer.Scope)
	case answer.Subdomains && a.Site == "":
		return fault.New(fault.Invalid, "%.300s has no subdomains that one answer could cover.", a.Subject).WithHint("Answer for it alone.")
	case answer.Folder != nil && a.Kind != client.ApprovalFolder:
		return fault.New(fault.Invalid, "This approval does not ask for a folder.")
	case answer.SaveTo != "" && a.Kind != client.ApprovalFiles:
		return fault.New(fault.Invalid, "This approval offers no files to save.")
	case answer.Allow && answer.SaveTo == "" && a.Kind == client.ApprovalFiles:
		return fault.New(fault.Invalid, "The owner chooses where the files are saved.").WithHint("Give save_to (--save-to FOLDER).")
	case answer.Allow && answer.Folder == nil && a.Kind == client.ApprovalFolder:
		return fault.New(fault.Invalid, "The owner chooses the folder, whatever the agent named.").WithHint("Give folder (--folder PATH).")
	}
	return nil
}

// settleBy needs d.mu.
func (d *Desk) settleBy(e *entry, answer client.Answer, outcome string) {
	status := client.ApprovalDenied
	if answer.Allow {
		status = client.ApprovalAllowed
	}
	e.approval.Scope = answer.Scope
	e.pass = answer.Allow && (answer.Scope == client.ScopeOnce && e.waiting == 0 || e.question.Kind == client.ApprovalImage && answer.Scope != client.ScopeAlways)
	d.settle(e, status, tokens.OwnerID, outcome)
}

// Review settles the approvals that a change of a sandbox's grants has answered.
func (d *Desk) Review(s Sandbox) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.review(s)
}

func (d *Desk) review(s Sandbox) {
	for _, e := range d.those(func(e *entry) bool { return e.sandbox == s && e.pending() && !e.answering }) {
		switch standing := s.Standing(e.question); {
		case standing.Status != client.ApprovalPending:
			d.settle(e, standing.Status, tokens.OwnerID, standing.Outcome)
		case !slices.Equal(standing.Scopes, e.approval.Scopes):
			e.approval.Scopes = standing.Scopes
			d.announce(e)
		}
	}
}

// Withdraw ends the approvals of a sandbox that is gone.
func (d *Desk) Withdraw(s Sandbox) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, e := range d.those(func(e *entry) bool { return e.sandbox == s }) {
		if e.pending() {
			d.settle(e, client.ApprovalExpired, client.ActorBelljar, "The sandbox is gone.")
		}
		d.forget(e)
	}
}
