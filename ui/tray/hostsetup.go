package tray

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"belljar/app/client"
)

// SetupRunner is client.RunSetup, or LinuxSetup.
type SetupRunner func(ctx context.Context, runtime string, apply bool) (*client.Setup, error)

// firstRuntime is the one that is tried first on Windows.
const firstRuntime = "hcs"

// OfferFixes lets the first run mend this computer. It comes before Run.
func (t *Tray) OfferFixes(run SetupRunner) { t.runSetup = run }

// OfferSetup also adds the item that sets Windows up.
func (t *Tray) OfferSetup(run SetupRunner) {
	t.OfferFixes(run)
	t.update(func(s *state) { s.offersSetup = true })
}

// ResumeSetup goes on with the set-up of a runtime, after a restart. It does not block.
func (t *Tray) ResumeSetup(ctx context.Context, runtime string) {
	t.welcome.run(ctx, visit{welcome: t.welcome, life: ctx, runtime: runtime}.check)
}

const setupFailed = "This computer could not be set up"

// hostFix is what stands between this computer and a hardware-isolated sandbox.
type hostFix struct {
	client.Setup
	// optional is set if sandboxes run without it, emulated.
	optional bool
}

// runsDesktops leaves out Windows Sandbox, which runs only Windows.
func runsDesktops(r client.Runtime) bool { return r.Available && r.Name != "wsb" }

func isolates(doctor *client.Doctor) bool {
	return slices.ContainsFunc(doctor.Runtimes, func(r client.Runtime) bool { return runsDesktops(r) && r.HardwareIsolated })
}

// findFix returns nil if there is nothing to stop for.
func (v visit) findFix(job context.Context, doctor *client.Doctor) (*hostFix, error) {
	fix := &hostFix{Setup: client.Setup{State: client.SetupReady}, optional: slices.ContainsFunc(doctor.Runtimes, runsDesktops)}
	if isolates(doctor) || fix.optional && v.asItIs {
		return nil, nil
	}
	if run := v.tray.runSetup; run != nil {
		status, err := run(job, cmp.Or(v.runtime, firstRuntime), false)
		if err == nil && status.State == client.SetupBlocked && status.Alternative != "" {
			status, err = run(job, status.Alternative, false)
		}
		if err != nil {
			return nil, err
		}
		fix.Setup = *status
	}
	switch {
	case fix.State != client.SetupReady:
		return fix, nil
	case fix.optional:
		return nil, nil
	}
	// The first runtime is the one that suits this system best.
	if fix.State = client.SetupBlocked; len(doctor.Runtimes) > 0 {
		fix.Detail, fix.Hint = doctor.Runtimes[0].Detail, doctor.Runtimes[0].Hint
	}
	return fix, nil
}

func (v visit) offerFix(job context.Context, fix *hostFix) {
	page := Page{Text: paragraphs(plainly(fix.Detail), plainly(fix.Hint)), Buttons: []Button{v.closes("Close")}}
	if fix.optional {
		without := v
		without.asItIs = true
		page.Warning = "Without this, sandboxes work, but are slower and less safe."
		page.Buttons[0] = v.button("Go on without it", without.check)
	}
	ahead := v.button("Check again", v.check)
	switch fix.State {
	case client.SetupNeeded:
		page.Title, page.Points = "This computer needs one change", fix.Changes
		page.Text = paragraphs("To run sandboxes, Belljar will do the following. Your computer then asks for an administrator's permission.", fix.Hint)
		ahead = v.button("Make the change", func(job context.Context) { v.applyFix(job, fix) })
	case client.SetupDeclined:
		page.Title, page.Text = "Permission was not given", "Nothing was changed. The change needs the permission of this computer's administrator."
		ahead.Label = "Try again"
	case client.SetupWaiting:
		page.Title = "One step is left"
	default:
		page.Title = "This computer is not ready for sandboxes"
		page.Buttons = append([]Button{v.tray.reportButton(v.life)}, page.Buttons...)
	}
	if fix.Alternative != "" {
		other := v
		other.runtime = fix.Alternative
		page.Buttons = append(page.Buttons, v.button("Show another way", other.check))
	}
	page.Buttons = append(page.Buttons, ahead.main())
	v.show(job, page)
}

func (v visit) applyFix(job context.Context, fix *hostFix) {
	v.show(job, Page{Title: "Making the change", Text: "Answer your computer's question, which may be behind this window. The change can then take some minutes."})
	// Closing the window must not cut an installation short.
	status, err := v.tray.runSetup(v.life, fix.Runtime, true)
	switch v.runtime = fix.Runtime; {
	case err != nil:
		v.failed(job, setupFailed, err, v.check)
	case status.State == client.SetupReady:
		v.check(job)
	default:
		v.offerFix(job, &hostFix{Setup: *status, optional: fix.optional})
	}
}

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}
