package setup

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belljar/app/client"
	"belljar/hypervisor"
	"belljar/hypervisor/winhost"
)

const sid = "S-1-5-21-1-2-3-1001"

// pc is a Windows computer, with the real Elevated behind its prompt.
type pc struct {
	facts winhost.Facts
	// next are the features that are on after a restart.
	next                      []winhost.Feature
	qemu, decline, refusesHCS bool
	dismCode, prompts         int
	resume                    string
	// noRestart has DISM ask for none.
	noRestart bool
}

func (p *pc) Facts() winhost.Facts {
	facts := p.facts
	if facts.FeaturesUnknown {
		facts.Features = nil
	}
	return facts
}

func (p *pc) HasQEMU() bool { return p.qemu }

func (p *pc) Resume(runtime string) error {
	p.resume = runtime
	return nil
}

func (p *pc) Elevate(c Changes, undo bool) (bool, error) {
	if p.prompts++; p.decline {
		return false, ErrDeclined
	}
	return outcome(uint32(Elevated(p, elevatedArgs(c, undo, sid))))
}

func (p *pc) SetQEMU(_ context.Context, installed bool) error {
	p.qemu = installed
	return nil
}

func (p *pc) DISM(args ...string) int {
	if p.dismCode != 0 {
		return p.dismCode
	}
	feature := winhost.Feature(strings.TrimPrefix(args[len(args)-1], "/FeatureName:"))
	p.next = slices.DeleteFunc(p.next, func(f winhost.Feature) bool { return f == feature })
	if slices.Contains(args, "/Enable-Feature") {
		p.next = append(p.next, feature)
	}
	if p.noRestart {
		p.facts.Features = slices.Clone(p.next)
		return 0
	}
	p.facts.RebootPending = true
	return statusRestart
}

func (p *pc) SetMember(_ string, member bool) int {
	p.facts.Group = map[bool]winhost.Membership{true: winhost.Added, false: winhost.NotMember}[member]
	return 0
}

func (p *pc) restart() {
	p.facts.Features, p.facts.RebootPending, p.facts.Hypervisor = slices.Clone(p.next), false, p.facts.Firmware && len(p.next) > 0
	if p.facts.Group == winhost.Added {
		p.facts.Group = winhost.Member
	}
}

type backend struct {
	hypervisor.Backend
	*pc
	name string
}

func (b backend) Name() string { return b.name }

func (b backend) Probe(context.Context) hypervisor.Status {
	allowed := b.name != HCS || (b.facts.Group == winhost.Member || b.facts.Elevated) && !b.refusesHCS
	if !allowed || !b.facts.Hypervisor || !b.facts.Has(features[b.name]) || b.name == QEMU && !b.qemu {
		return hypervisor.Status{Detail: "Refused."}
	}
	return hypervisor.Status{Accelerators: []hypervisor.Accelerator{{HardwareIsolated: true}}}
}

func newPC(t *testing.T, edition string, on ...winhost.Feature) (*pc, Setup) {
	p := &pc{facts: winhost.Facts{Build: 26100, Edition: edition, Firmware: true, Group: winhost.NotMember}, next: on}
	p.restart()
	s := Setup{System: p, Record: filepath.Join(t.TempDir(), "setup.json")}
	for name := range features {
		s.Backends = append(s.Backends, backend{pc: p, name: name})
	}
	return p, s
}

// expect checks a state, and words in the changes, the detail, the hint or the alternative.
func expect(t *testing.T, state string, words ...string) func(client.Setup, error) {
	return func(got client.Setup, err error) {
		t.Helper()
		text := strings.Join(append(got.Changes, got.Detail, got.Hint, "or "+got.Alternative), "\n")
		if err != nil || got.State != state || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(text, w) }) {
			t.Fatalf("want %s with %q: %+v, %v", state, words, got, err)
		}
	}
}

func TestSetUpRestartAndUndo(t *testing.T) {
	p, s := newPC(t, "Professional")
	expect(t, client.SetupNeeded, "Virtual Machine Platform", "close to being an administrator")(s.Check(t.Context(), HCS))
	expect(t, client.SetupWaiting, "Restart")(s.Apply(t.Context(), HCS))
	expect(t, client.SetupWaiting, "Restart")(s.Apply(t.Context(), HCS))
	if p.restart(); p.prompts != 1 || p.resume != HCS {
		t.Errorf("%+v", p)
	}
	expect(t, client.SetupReady)(s.Apply(t.Context(), HCS))
	expect(t, client.SetupNeeded, "Turn off", "Take you out")(s.CheckUndo())
	expect(t, client.SetupUndone, "Restart")(s.Undo(t.Context()))
	expect(t, client.SetupUndone, "nothing")(s.Undo(t.Context()))
	if p.restart(); len(p.facts.Features) > 0 || p.facts.Group != winhost.NotMember || p.prompts != 2 || p.resume != "" {
		t.Errorf("%+v", p)
	}
}

func TestUndoLeavesWhatWasThereBefore(t *testing.T) {
	p, s := newPC(t, "Professional", winhost.VMPlatform)
	p.facts.Elevated, p.qemu = true, true // The daemon needs the group all the same.
	expect(t, client.SetupWaiting, "Sign out")(s.Apply(t.Context(), HCS))
	expect(t, client.SetupWaiting, "Sign out")(s.Check(t.Context(), HCS))
	expect(t, client.SetupWaiting, "Restart")(s.Apply(t.Context(), QEMU))
	expect(t, client.SetupUndone)(s.Undo(t.Context()))
	if p.restart(); !slices.Equal(p.facts.Features, []winhost.Feature{winhost.VMPlatform}) || !p.qemu {
		t.Errorf("%+v", p)
	}
}

func TestQEMUIsOfferedWhereHCSIsOutOfReach(t *testing.T) {
	p, s := newPC(t, "Core")
	p.decline = true
	expect(t, client.SetupDeclined, "or qemu")(s.Apply(t.Context(), HCS))
	expect(t, client.SetupUndone, "nothing")(s.CheckUndo())
	p.decline, p.facts.Group = false, winhost.NoGroup
	expect(t, client.SetupBlocked, "edition", "or qemu")(s.Apply(t.Context(), HCS))
	expect(t, client.SetupBlocked, "Windows Home")(s.Apply(t.Context(), WSB))
	expect(t, client.SetupNeeded, "Windows Hypervisor Platform", "winget")(s.Check(t.Context(), QEMU))
	expect(t, client.SetupWaiting, "Restart")(s.Apply(t.Context(), QEMU))
	p.restart()
	expect(t, client.SetupReady)(s.Check(t.Context(), QEMU))
	if expect(t, client.SetupUndone)(s.Undo(t.Context())); p.qemu || p.facts.Group != winhost.NoGroup {
		t.Errorf("%+v", p)
	}

	p, s = newPC(t, "Core", winhost.VMPlatform)
	p.facts.Group, p.refusesHCS = winhost.Member, true
	expect(t, client.SetupBlocked, "Refused", "or qemu")(s.Apply(t.Context(), HCS))
}

func TestFirmwareIsNamedBeforeTheRestartAndAfter(t *testing.T) {
	p, s := newPC(t, "Professional")
	p.facts.Firmware = false
	expect(t, client.SetupNeeded, "firmware")(s.Check(t.Context(), HCS))
	expect(t, client.SetupWaiting)(s.Apply(t.Context(), HCS))
	p.restart()
	expect(t, client.SetupBlocked, "firmware")(s.Check(t.Context(), HCS))
}

func TestAHalfMadeChangeCanBeUndone(t *testing.T) {
	p, s := newPC(t, "Professional")
	p.dismCode = 0x800F081F
	if _, err := s.Apply(t.Context(), HCS); err == nil || !strings.Contains(err.Error(), "0x800F081F") || p.facts.Group != winhost.Added {
		t.Fatalf("%v, %+v", err, p)
	}
	p.dismCode, p.decline = 0, true
	expect(t, client.SetupDeclined)(s.Undo(t.Context()))
	p.decline = false
	if expect(t, client.SetupUndone)(s.Undo(t.Context())); p.facts.Group != winhost.NotMember {
		t.Errorf("%+v", p)
	}
}

func TestNothingIsChangedThatCannotBeWrittenDown(t *testing.T) {
	p, s := newPC(t, "Professional")
	err := os.WriteFile(s.Record, []byte(`{"version":2}`), 0o600)
	_, newer := s.Apply(t.Context(), HCS)
	s.Record = filepath.Join(s.Record+".missing", "setup.json")
	if _, unwritable := s.Apply(t.Context(), HCS); err != nil || newer == nil || unwritable == nil || p.prompts != 0 {
		t.Errorf("%v, %d prompts", errors.Join(err, newer, unwritable), p.prompts)
	}
}

func TestTheElevatedProcessTakesOnlyWhatItKnows(t *testing.T) {
	for _, args := range [][]string{nil, {"on"}, {"maybe", sid}, {"on", sid, "TelnetClient"}, {"on", "VirtualMachinePlatform /Source:x"}, {"on", "WD"}} {
		if status := Elevated(nil, args); status != statusBadArguments {
			t.Errorf("%q: %d", args, status)
		}
	}
}

func TestAFeatureThatMayHaveBeenOnIsNeverTurnedOff(t *testing.T) {
	p, s := newPC(t, "Professional", winhost.VMPlatform)
	p.facts.FeaturesUnknown = true
	expect(t, client.SetupNeeded, "Leave that feature on")(s.Check(t.Context(), HCS))
	expect(t, client.SetupWaiting)(s.Apply(t.Context(), HCS))
	expect(t, client.SetupWaiting)(s.Check(t.Context(), HCS))
	p.restart()
	expect(t, client.SetupReady)(s.Check(t.Context(), HCS))
	expect(t, client.SetupUndone)(s.Undo(t.Context()))
	if p.restart(); !p.facts.Has(winhost.VMPlatform) || p.facts.Group != winhost.NotMember {
		t.Errorf("%+v", p)
	}
}

func TestWhatIsDoneIsNotProposedAgain(t *testing.T) {
	p, s := newPC(t, "Professional", winhost.VMPlatform)
	p.noRestart = true
	expect(t, client.SetupReady)(s.Apply(t.Context(), QEMU))

	p, s = newPC(t, "Professional")
	p.noRestart, p.facts.FeaturesUnknown = true, true
	expect(t, client.SetupWaiting, "does not show them yet")(s.Apply(t.Context(), QEMU))
}
