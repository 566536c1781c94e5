package sandbox

import (
	"cmp"
	"context"
	"time"

	"belljar/app/client"
	"belljar/app/tokens"
)

// Note records something that happened in the sandbox. Time and Actor may be
// left out.
func (s *Sandbox) Note(event client.TimelineEvent) {
	if event.Time.IsZero() {
		event.Time = time.Now().UTC()
	}
	event.Actor = cmp.Or(event.Actor, client.ActorBelljar)
	for _, h := range s.m.hooks {
		if h.Noted != nil {
			h.Noted(s, event)
		}
	}
	if event.Kind == client.KindAlert {
		s.raise(event)
	}
}

type actorKey struct{}

// actorOf is the name of the caller for whom Access made ctx, if it did.
func actorOf(ctx context.Context) string {
	if caller, ok := ctx.Value(actorKey{}).(*tokens.Caller); ok {
		return caller.Name
	}
	return ""
}

// byAgent reports whether Access made ctx for another than the owner.
func byAgent(ctx context.Context) bool {
	caller, ok := ctx.Value(actorKey{}).(*tokens.Caller)
	return ok && !caller.Owner
}

func (s *Sandbox) noteLife(actor, summary, reason string) {
	s.Note(client.TimelineEvent{Kind: client.KindLifecycle, Actor: actor, Summary: summary, Reason: headline(reason)})
}
