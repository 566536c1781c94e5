package remember

import (
	"context"
	"regexp"
	"strings"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/guestlink"
	"belljar/app/machine"
	"belljar/app/sandbox"
	"belljar/app/settings"
)

// holder is the sandbox whose browser's data is a profile's.
type holder struct {
	*sandbox.Sandbox
	keeper  *Keeper
	profile string
	// life ends when it may save no more, and released is closed when another may take its place.
	life     context.Context
	end      context.CancelFunc
	released chan struct{}

	// turn is full throughout a save, and guards the rest.
	turn chan struct{}
	// signature stands for the data as it was last saved.
	signature string
}

// saveNowAndThen bounds what a crash can lose. It is no use of the sandbox, which
// goes idle all the same.
func (h *holder) saveNowAndThen(m *machine.Machine) {
	for last := time.Now(); ; {
		_, changed := h.Watch()
		due := last.Add(time.Duration(settings.RememberEveryS.In(h.keeper.config())) * time.Second)
		select {
		case <-time.After(time.Until(due)):
		case <-changed:
			continue
		case <-m.Done():
			return
		case <-h.life.Done():
			return
		}
		if view := h.View(); view.Phase == client.Ready && !view.Suspended {
			h.save(h.Context(), m, now)
		}
		last = time.Now()
	}
}

// save leaves the last good data in place if it fails, and has the sandbox say so.
func (h *holder) save(ctx context.Context, m *machine.Machine, when moment) {
	ctx, leave := sandbox.Within(ctx, h.life)
	defer leave()
	select {
	case h.turn <- struct{}{}:
		defer func() { <-h.turn }()
	case <-ctx.Done():
		return
	}
	err := h.copyOut(ctx, m.Guest(), when)
	if ctx.Err() != nil || m.Guest().Err() != nil || when == now && h.View().Suspended {
		return // It was cut short, which is no failure.
	}
	var warning string
	if err != nil {
		h.keeper.log.Warn("cannot save the browser's data", "sandbox", h.ID(), "error", err)
		f := fault.From(err)
		warning = strings.TrimSpace("Its latest sign-ins could not be saved. " + f.Detail + " " + f.Hint)
	}
	if warning == h.Grants().Browser.Warning {
		return
	}
	if warning != "" {
		h.Note(client.TimelineEvent{Kind: client.KindLifecycle, Summary: "The browser's data was not saved", Reason: warning})
	}
	// It fails for a sandbox that is going, and then the timeline has it.
	_ = h.UpdateGrants(func(g *sandbox.Grants) {
		if g.Browser.Holder == h.ID() {
			g.Browser.Warning = warning
		}
	})
}

var validSignature = regexp.MustCompile(`^[0-9a-f]{64}$`)

func (h *holder) copyOut(ctx context.Context, guest *guestlink.Link, when moment) error {
	ctx, cancel := context.WithTimeoutCause(ctx, guestTime, fault.New(fault.GuestFailed, "The sandbox did not hand them over in time."))
	defer cancel()
	config := h.keeper.config()
	d, err := newDraft(h.keeper.dir, int64(settings.BrowserDataMB.In(config))<<20, settings.BrowserDataMB.Exceeded(config, "The size in MiB of the browser's data"))
	if err != nil {
		return err
	}
	defer d.discard()
	signature, unchanged, err := pack(ctx, guest, when, h.signature, d)
	if err != nil || unchanged || h.life.Err() != nil {
		return err
	}
	if err := d.publish(h.keeper.path(h.profile)); err != nil {
		return err
	}
	h.signature = validSignature.FindString(signature)
	return nil
}
