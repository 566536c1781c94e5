// Package setup makes the changes to Windows that a runtime needs, and can take
// them back. It reaches Windows only through System.
package setup

import (
	"context"
	"errors"
	"slices"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/hypervisor"
	"belljar/hypervisor/winhost"
)

// The runtimes that can be set up.
const (
	HCS  = "hcs"
	QEMU = "qemu"
	WSB  = "wsb"
)

var features = map[string]winhost.Feature{HCS: winhost.VMPlatform, QEMU: winhost.HypervisorPlatform, WSB: winhost.Sandbox}

// ErrDeclined says that the person did not let Windows make a change.
var ErrDeclined = errors.New("it was declined")

// System is what set-up asks of Windows.
type System interface {
	Facts() winhost.Facts
	HasQEMU() bool
	// Elevate changes the features and the group in one elevated process, which
	// calls Elevated, and reports whether Windows must restart.
	Elevate(c Changes, undo bool) (restart bool, err error)
	// SetQEMU installs or removes QEMU with winget.
	SetQEMU(ctx context.Context, installed bool) error
	// Resume arranges for set-up to go on at the next sign-in, or with "" not to.
	Resume(runtime string) error
}

// Setup works on one computer.
type Setup struct {
	System   System
	Backends []hypervisor.Backend
	// Record is the file that says what has been changed.
	Record string
}

// Check says what a runtime lacks. It changes nothing.
func (s Setup) Check(ctx context.Context, runtime string) (client.Setup, error) {
	status, _, err := s.check(ctx, runtime)
	return status, err
}

func (s Setup) check(ctx context.Context, runtime string) (status client.Setup, needed Changes, err error) {
	feature, known := features[runtime]
	at := slices.IndexFunc(s.Backends, func(b hypervisor.Backend) bool { return b.Name() == runtime })
	if !known || at < 0 {
		return status, needed, fault.New(fault.Invalid, "There is no runtime %.80q to set up.", runtime).WithHint("Use %s, %s or %s.", HCS, QEMU, WSB)
	}
	made, err := s.read()
	if err != nil {
		return status, needed, err
	}
	facts, probe := s.System.Facts(), s.Backends[at].Probe(ctx)
	works := slices.ContainsFunc(probe.Accelerators, func(a hypervisor.Accelerator) bool { return a.HardwareIsolated })
	// What works for an administrator need not work for the daemon, which never is one.
	if runtime == HCS && facts.Elevated && facts.Group != winhost.Member {
		works = false
	}
	facts.Elevated = false
	if works {
		return client.Setup{Runtime: runtime, State: client.SetupReady, Detail: "The runtime " + runtime + " is ready."}, needed, nil
	}

	status = client.Setup{Runtime: runtime, State: client.SetupBlocked, Detail: probe.Detail, Hint: probe.Hint}
	var kind winhost.Kind
	if obstacle := facts.Diagnose(feature); obstacle != nil {
		kind, status.Detail, status.Hint = obstacle.Kind, obstacle.Detail, obstacle.Hint
	}
	if kind != winhost.TooOld && kind != winhost.WrongEdition {
		needed = s.needs(runtime, facts, made)
	}
	switch {
	case !needed.empty():
		status.State, status.Changes, status.Hint = client.SetupNeeded, needed.describe(false), ""
		if kind == winhost.FirmwareOff {
			status.Hint = "Virtualization is also off in the firmware, which only you can change. Turn on Intel VT-x or AMD SVM in the UEFI settings when you restart."
		}
		status.Detail = "To use the runtime " + runtime + ", Belljar makes these changes, for which Windows asks an administrator's permission:"
	case kind == winhost.RestartPending || kind == winhost.SignInPending:
		status.State = client.SetupWaiting
	}
	if runtime == HCS && (needed.Group || kind == "" || kind == winhost.FeatureUnknown || kind == winhost.WrongEdition) {
		status.Alternative = QEMU
	}
	return status, needed, nil
}

func (s Setup) needs(runtime string, facts winhost.Facts, made Changes) Changes {
	c := Changes{Group: runtime == HCS && facts.Group == winhost.NotMember, QEMU: runtime == QEMU && !s.System.HasQEMU()}
	feature := features[runtime]
	onItsWay := facts.RebootPending && (facts.FeaturesUnknown || slices.Contains(made.Features, feature))
	if !onItsWay && !facts.Has(feature) {
		c.Features, c.maybeOn = []winhost.Feature{feature}, facts.FeaturesUnknown
	}
	return c
}

// Apply makes the changes that Check lists.
func (s Setup) Apply(ctx context.Context, runtime string) (client.Setup, error) {
	status, needed, err := s.check(ctx, runtime)
	if err != nil || needed.empty() {
		return status, err
	}
	var restart bool
	if elevated := needed.elevated(); !elevated.empty() {
		err = s.recorded(elevated, func() (err error) {
			restart, err = s.System.Elevate(elevated, false)
			return err
		})
	}
	if err == nil && needed.QEMU {
		err = s.recorded(Changes{QEMU: true}, func() error { return s.System.SetQEMU(ctx, true) })
	}
	switch {
	case errors.Is(err, ErrDeclined):
		return Declined(status), nil
	case err != nil:
		return status, err
	case restart:
		status.Detail, status.Hint = "The changes are made, and Windows must restart.", "Restart. Set-up goes on by itself when you sign in."
	case needed.Group:
		status.Detail, status.Hint = "The changes are made, and count from your next sign-in.", "Sign out and in. Set-up then goes on by itself."
	default:
		if after, err := s.Check(ctx, runtime); err != nil || after.State != client.SetupNeeded {
			return after, err
		}
		status.Detail, status.Hint = "The changes are made, but Windows does not show them yet.", "Restart. Set-up goes on by itself when you sign in."
	}
	status.State, status.Changes, status.Alternative = client.SetupWaiting, nil, ""
	return status, s.System.Resume(runtime)
}

// Declined is the status after the changes of another were not allowed.
func Declined(status client.Setup) client.Setup {
	status.State, status.Changes, status.Detail = client.SetupDeclined, nil, "That was declined, and nothing more was changed."
	if status.Alternative != "" {
		status.Hint = winhost.UseQEMU
	}
	return status
}

// CheckUndo says what Undo would do.
func (s Setup) CheckUndo() (client.Setup, error) {
	made, err := s.read()
	if made.empty() {
		return client.Setup{State: client.SetupUndone, Detail: "Set-up has changed nothing on this computer."}, err
	}
	return client.Setup{State: client.SetupNeeded, Changes: made.describe(true), Detail: "Belljar takes back what its set-up changed, and nothing else:"}, nil
}

// Undo takes back what Apply changed.
func (s Setup) Undo(ctx context.Context) (client.Setup, error) {
	made, err := s.read()
	if err != nil || made.empty() {
		return s.CheckUndo()
	}
	status := client.Setup{State: client.SetupUndone, Detail: "The changes are taken back."}
	if elevated := made.elevated(); !elevated.empty() {
		status.Hint = "Restart Windows to finish."
		if _, err = s.System.Elevate(elevated, true); err == nil {
			err = s.write(Changes{QEMU: made.QEMU})
		}
	}
	if err == nil && made.QEMU && s.System.HasQEMU() {
		err = s.System.SetQEMU(ctx, false)
	}
	switch {
	case errors.Is(err, ErrDeclined):
		return Declined(client.Setup{}), nil
	case err != nil:
		return status, err
	}
	return status, errors.Join(s.write(Changes{}), s.System.Resume(""))
}
