package approvals

import (
	"context"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
)

// Permit decides the images of one new sandbox. s stands for the token that asks.
// Like Ask, it waits only while somebody listens. A yes is used up once all have one.
func (d *Desk) Permit(ctx context.Context, s Sandbox, asker string, images []string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var entries []*entry
	for _, image := range images {
		if err := settings.ApprovalTextBytes.Check(d.config(), "The size of the image's name", len(image)); err != nil {
			return err
		}
		q := Question{Kind: client.ApprovalImage, Subject: image}
		e := d.find(func(e *entry) bool { return e.sandbox == s && e.question == q && e.pass })
		if e == nil {
			var err error
			if e, err = d.put(s, q, asker, "", nil); err != nil {
				return err
			}
		}
		entries = append(entries, e)
	}
	until := time.Now().Add(time.Duration(settings.ApprovalWaitS.In(d.config())) * time.Second).UTC()
	for _, e := range entries {
		if e.pending() && d.listeners > 0 {
			d.hold(ctx, e, &until)
		}
	}
	for _, e := range entries {
		if err := e.imageRefusal(); err != nil {
			return err
		}
	}
	for _, e := range entries {
		e.pass = false
	}
	return nil
}

func (e *entry) imageRefusal() error {
	image := e.question.Subject
	switch {
	case e.pass || e.sandbox.Standing(e.question).Status == client.ApprovalAllowed:
		return nil
	case e.approval.Status == client.ApprovalDenied:
		return fault.New(fault.Forbidden, "The owner has said no to the image %s.", image).WithHint("Use one that is built in or offered, such as linux.")
	}
	return fault.New(fault.Forbidden, "The image %s needs the owner's approval, which has been asked for.", image).
		WithHint("Try again once the owner has answered, in the tray or with `belljar allow`.")
}
