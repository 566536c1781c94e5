package approvals

import (
	"context"
	"crypto/rand"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
)

// Confirm puts a vendor's safety check to the owner, and returns nil after a yes. An
// answer covers this one call, and the question is withdrawn if ctx ends.
func (d *Desk) Confirm(ctx context.Context, s Sandbox, asker, what, warning string) error {
	shown := func(text string) string {
		if most := settings.ApprovalTextBytes.In(d.config()); len(text) > most {
			text = strings.ToValidUTF8(text[:most], "") + "… (there is more)"
		}
		return oneLine(text)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	e, err := d.put(s, Question{Kind: client.ApprovalSafety, Subject: shown(what), call: rand.Text()}, asker, shown(warning), nil)
	if err != nil {
		return err
	}
	d.mu.Unlock()
	select {
	case <-e.settled:
	case <-ctx.Done():
	}
	d.mu.Lock()
	switch {
	case e.pending():
		d.settle(e, client.ApprovalExpired, client.ActorBelljar, "The call has ended.")
		return context.Cause(ctx)
	case e.approval.Status == client.ApprovalAllowed:
		return nil
	case e.approval.Status == client.ApprovalDenied:
		return fault.New(fault.Forbidden, "The owner said no to the vendor's safety check, so nothing was run.").WithHint("Stop the run.")
	}
	return fault.New(fault.Forbidden, "Nobody answered the vendor's safety check, so nothing was run.").WithHint("The owner answers in the tray, or with `belljar allow`.")
}
