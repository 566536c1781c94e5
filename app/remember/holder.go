package remember

import (
	"context"
	"regexp"
	"sync"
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

	// saving is held throughout a save, and guards the rest.
	saving sync.Mutex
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
			h.save(m, now)
		}
		last = time.Now()
	}
}

// save leaves the last good data in place if it fails, and has the sandbox say so.
func (h *holder) save(m *machine.Machine, when moment) {
	h.saving.Lock()
	defer h.saving.Unlock()
	err := h.copyOut(m.Guest(), when)
	if h.life.Err() != nil || m.Guest().Err() != nil {
		return
	}
	var warning string
	if err != nil {
		h.keeper.log.Warn("cannot save the browser's data", "sandbox", h.ID(), "error", err)
		f := fault.From(err)
		warning = "Its latest sign-ins could not be saved. " + (&client.Error{Detail: f.Detail, Hint: f.Hint}).Error()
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

func (h *holder) copyOut(guest *guestlink.Link, when moment) error {
	if h.life.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(h.life, guestTime, fault.New(fault.GuestFailed, "The sandbox did not hand them over in time."))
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
