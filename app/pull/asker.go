package pull

import (
	"context"
	"strings"
	"sync"

	"belljar/app/approvals"
	"belljar/app/client"
	"belljar/app/settings"
	"belljar/app/tokens"
)

// asker takes a sandbox's place in one token's approvals of images.
type asker struct {
	*Puller
	name    string
	refused sync.Map
}

// Asker is what the caller's approvals of images are about.
func (p *Puller) Asker(caller *tokens.Caller) approvals.Sandbox {
	a, _ := p.askers.LoadOrStore(caller.ID, &asker{Puller: p, name: caller.Name})
	return a.(*asker)
}

func (a *asker) View() client.Sandbox { return client.Sandbox{Name: a.name} }

func (a *asker) Note(event client.TimelineEvent) {
	a.Log.Info("approval", "token", a.name, "summary", event.Summary)
}

func (*asker) Context() context.Context { return context.Background() }

func (a *asker) Standing(q approvals.Question) approvals.Standing {
	if a.Offers(q.Subject) {
		return approvals.Standing{Status: client.ApprovalAllowed, Outcome: "Agents may use it."}
	}
	if _, no := a.refused.Load(q.Subject); no {
		return approvals.Standing{Status: client.ApprovalDenied, Outcome: "The owner has said no to it."}
	}
	return approvals.Standing{Status: client.ApprovalPending, Scopes: []string{client.ScopeOnce, client.ScopeSandbox, client.ScopeAlways}}
}

func (a *asker) Apply(_ context.Context, q approvals.Question, answer client.Answer) (string, error) {
	switch {
	case !answer.Allow && answer.Scope == client.ScopeOnce:
		return "It is refused this time.", nil
	case !answer.Allow:
		a.refused.Store(q.Subject, true)
		return "It is refused to this agent until Belljar quits, or the owner offers it.", nil
	case answer.Scope != client.ScopeAlways:
		return "This agent may make one sandbox from it.", nil
	}
	a.offering.Lock()
	defer a.offering.Unlock()
	offered := append(settings.Words(settings.ImagesOffered.In(a.Config())), q.Subject)
	return "Every agent may use it: it is in the setting image.offered now.",
		settings.Set(a.Settings.Path(), settings.ImagesOffered.Key, strings.Join(offered, ","))
}
