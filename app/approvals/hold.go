package approvals

import (
	"context"
	"sync"
	"time"

	"belljar/app/client"
	"belljar/app/settings"
)

// Listen says that a person is there to answer, until stop is called.
func (d *Desk) Listen() (stop func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.listeners++; d.listeners == 1 {
		d.unheard = make(chan struct{})
	}
	return sync.OnceFunc(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.listeners--; d.listeners == 0 {
			close(d.unheard)
		}
	})
}

// Ask decides a connection that no rule covers. It waits for the answer only for
// as long as somebody listens; the approval stays listed either way.
func (d *Desk) Ask(ctx context.Context, s Sandbox, host string, port int) (allowed bool) {
	q := HostQuestion(host, port)
	d.mu.Lock()
	defer d.mu.Unlock()
	// An answer may have come since the gate looked at its rules.
	if status := s.Standing(q).Status; status != client.ApprovalPending {
		return status == client.ApprovalAllowed
	}
	if e := d.find(func(e *entry) bool { return e.sandbox == s && e.question == q && e.pass }); e != nil {
		e.pass = false
		return true
	}
	var until *time.Time
	if d.listeners > 0 {
		until = new(time.Now().Add(time.Duration(settings.ApprovalWaitS.In(d.config())) * time.Second).UTC())
	}
	e, err := d.put(s, q, client.ActorGuest, "", until)
	if err != nil {
		return false
	}
	if e.pending() && until != nil {
		d.hold(ctx, e, until)
	}
	return e.approval.Status == client.ApprovalAllowed
}

// hold needs d.mu, and lets go of it while it waits.
func (d *Desk) hold(ctx context.Context, e *entry, until *time.Time) {
	e.approval.WaitingUntil = until
	if e.waiting++; e.waiting == 1 {
		d.announceSoon(e)
	}
	unheard := d.unheard
	d.mu.Unlock()
	select {
	case <-e.settled:
	case <-unheard:
	case <-time.After(time.Until(*until)):
	case <-ctx.Done():
	}
	d.mu.Lock()
	if e.waiting--; e.waiting == 0 && e.pending() {
		e.approval.WaitingUntil = nil
		d.announceSoon(e)
	}
}

// changePause gathers the comings and goings of connections, whose pace the
// guest sets, into few events.
const changePause = time.Second

// announceSoon needs d.mu.
func (d *Desk) announceSoon(e *entry) {
	if e.changed {
		return
	}
	e.changed = true
	time.AfterFunc(changePause, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if e.changed = false; e.pending() && e.shownWaiting != (e.waiting > 0) {
			d.announce(e)
		}
	})
}
