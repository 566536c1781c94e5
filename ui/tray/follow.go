package tray

import (
	"context"
	"slices"

	"belljar/app/client"
)

// follow lists afresh after events instead of patching its own copy, so that it
// needs to know nothing of the daemon's order or warnings. While it runs, the
// daemon holds a new connection for the person's answer.
func (t *Tray) follow(ctx context.Context) error {
	c, err := t.connect(ctx, false)
	if err != nil {
		return err
	}
	defer c.Close()
	events, err := c.EventsAnswering(ctx)
	if err != nil {
		return err
	}
	defer events.Close()
	stale, ended := make(chan struct{}, 1), make(chan error, 1)
	go func() { ended <- t.listen(ctx, events, stale) }()
	signal(t.staleHistory)
	t.upkeep.followed, t.upkeep.had = true, nil
	go t.offerUpdate(ctx, false)
	for err = t.list(ctx, c); err == nil; {
		select {
		case <-stale:
			err = t.list(ctx, c)
		case <-t.upkeep.noteEnds():
			err = t.list(ctx, c)
		case <-t.staleHistory:
			t.listPast(ctx, c)
		case err = <-ended:
		}
	}
	return err
}

// listen never waits for a listing, so that a burst of events costs only a few.
func (t *Tray) listen(ctx context.Context, events *client.EventStream, stale chan<- struct{}) error {
	for {
		event, err := events.Next()
		if err != nil {
			return err
		}
		switch event.Type {
		case client.EventProgress:
			continue
		case client.EventAlert:
			t.alerts.add(ctx, event)
		case client.EventDeleted, client.EventReset:
			signal(t.staleHistory)
		}
		signal(stale)
	}
}

func (t *Tray) list(ctx context.Context, c *client.Client) error {
	// In this order, each approval's sandbox is listed too.
	approvals, err := c.Approvals(ctx)
	if err != nil {
		return err
	}
	list, err := c.List(ctx)
	if err != nil {
		return err
	}
	remembering := listRemembering(ctx, c)
	checkpointed := listCheckpointed(ctx, c)
	t.update(func(s *state) {
		s.checkpointed = checkpointed
		s.connected, s.sandboxes, s.problems, s.remembering = true, list.Sandboxes, slices.Concat(list.Warnings, t.upkeep.note()), remembering
		s.requests = len(groupRequests(approvals.Approvals, nil, nil))
	})
	t.approvals.set(ctx, approvals.Approvals, list.Sandboxes)
	t.alerts.keep(list.Sandboxes)
	t.upkeep.had = list.Sandboxes
	return nil
}

// listPast keeps its trouble apart, as requests must be answered whatever has
// become of old records.
func (t *Tray) listPast(ctx context.Context, c *client.Client) {
	history, err := c.History(ctx)
	t.update(func(s *state) {
		if s.past, s.pastProblem = nil, ""; err != nil {
			s.pastProblem = "Deleted sandboxes cannot be listed. " + err.Error()
			return
		}
		s.past = slices.DeleteFunc(history.Sandboxes, func(past client.PastSandbox) bool { return !past.Unreviewed })
	})
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
