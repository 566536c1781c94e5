package sandbox

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/machine"
	"belljar/app/settings"
	"belljar/hypervisor"
)

const (
	// memoryFolder is good only while the record has Saved.
	memoryFolder = "memory"
	// saveTimeout bounds a suspend to disk, or a checkpoint.
	saveTimeout = 10 * time.Minute

	noticePaused     = "It is paused in this computer's memory, not saved to disk. "
	noticeMemoryLost = "Its saved memory could not be restored, as after an update of the hypervisor or on another computer. " +
		"It was started afresh from its disk: the files are there, but the programs and windows that were open are not."
)

// guestState is what the host knows of the programs in saved memory.
type guestState struct {
	Capabilities []string `json:"capabilities,omitempty"`
	Commands     []string `json:"commands,omitempty"`
	// TakenOver says that the screen may show a takeover, and Pasted that the clipboard may.
	TakenOver bool `json:"taken_over,omitempty"`
	Pasted    bool `json:"pasted,omitempty"`
	// Unsettled says that the hooks could not catch up with the guest before it was saved.
	Unsettled bool `json:"unsettled,omitempty"`
}

// memory is what a boot goes on from.
type memory struct {
	dir   string
	guest guestState
	// done is called when the boot has ended.
	done func()
}

// guestState needs the turn.
func (s *Sandbox) guestState(r *run) guestState {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	return guestState{
		Capabilities: r.machine.Capabilities(), Commands: slices.Clone(r.commands.ids),
		TakenOver: s.rec.TakenOver || r.takeoverOwed || r.repaintOwed, Pasted: r.pasted.Load(),
	}
}

func (s *Sandbox) memoryDir() string { return filepath.Join(s.dir(), memoryFolder) }

// dropStaleMemory removes saved memory that the record does not vouch for.
func (s *Sandbox) dropStaleMemory() {
	if s.record().Saved != nil {
		return
	}
	if err := home.RemoveAll(s.memoryDir()); err != nil {
		s.log.Warn("cannot remove saved memory", "error", err)
	}
}

// Suspend saves the guest's memory to disk and ends its machine. Where that
// cannot be done it halts the guest's processors, and the sandbox's notice says so.
func (s *Sandbox) Suspend(ctx context.Context) error { return s.unlessBooting(ctx, s.suspend) }

// suspend needs the turn.
func (s *Sandbox) suspend() error {
	r, v := s.running(), s.View()
	switch {
	case v.Saved, v.Suspended && v.Held:
		return nil
	case r == nil || !r.machine.CanPause() || v.Held:
		return s.pause()
	}
	ctx, done := s.untilHeld(s.life)
	defer done()
	halted, failure := s.save(ctx, r, suspendedError(v.Name))
	if failure == nil || r.over() {
		return failure
	}
	s.log.Info("pausing instead of saving", "why", failure)
	halt := r.machine.Pause
	if halted {
		halt = func(context.Context) error { return nil }
	}
	if !v.Suspended {
		if err := s.control(r, halt, true); err != nil {
			return err
		}
	}
	s.notice(noticePaused + inWords(fault.From(failure)))
	return nil
}

// untilHeld returns a context for work on a running guest that must not put off
// an alert's hold. It needs the turn.
func (s *Sandbox) untilHeld(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, leave := Within(ctx, s.life)
	ctx, interrupt := context.WithCancelCause(ctx)
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	s.interrupt = interrupt
	return ctx, leave
}

// save ends the machine once its memory is on disk and on record. After a failure
// nobody is using the guest, which may have been halted. It needs the turn.
func (s *Sandbox) save(ctx context.Context, r *run, why error) (halted bool, err error) {
	ctx, cancel := withinSaveTime(ctx)
	defer cancel()
	s.m.mu.Lock()
	r.endUses(why)
	halted = r.suspended
	s.m.mu.Unlock()
	settled := false
	if r.drain(); !halted {
		s.beforeSuspend(ctx, r)
		settled = s.settle(ctx, r)
	}
	if !r.machine.CanSave() {
		if !halted {
			s.flush(ctx, r) // Its disk may be copied while it is paused.
		}
		return halted, fault.New(fault.Unsupported, "The runtime %s cannot save memory.", s.record().Runtime)
	}
	if err := s.m.diskRoom(0); err != nil {
		return halted, err
	}
	s.dropStaleMemory()
	defer s.dropStaleMemory()
	if err := os.Mkdir(s.memoryDir(), 0o700); err != nil {
		return halted, home.WriteFailure(err)
	}
	if err := r.machine.Save(ctx, s.memoryDir()); err != nil {
		return true, err
	}
	if err := s.recordSaved(r, settled); err != nil {
		return true, err
	}
	s.log.Info("saved")
	s.noteLife(s.asker, "Suspended", "")
	return true, nil
}

func withinSaveTime(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, saveTimeout, fault.New(fault.GuestFailed, "Saving the sandbox took more than %v.", saveTimeout))
}

// recordSaved works while the daemon quits, unlike update.
func (s *Sandbox) recordSaved(r *run, settled bool) error {
	guest := s.guestState(r)
	guest.Unsettled = !settled
	s.saving.Lock()
	defer s.saving.Unlock()
	if s.deleting {
		return s.ended()
	}
	rec := s.record()
	rec.Saved, rec.Notice = &guest, ""
	if err := s.write(rec); err != nil {
		return err
	}
	r.machine.Kill()
	s.m.capacity.release(s.id)
	s.change(func() { s.rec, s.run, s.idle = rec, nil, 0 })
	return nil
}

// diskRoom refuses to write so many bytes if that would eat into the disk's reserve.
func (m *Manager) diskRoom(bytes int64) error {
	host, err := m.measureHost()
	if err != nil || int64(host.freeMB) > bytes>>20 {
		return err
	}
	return fault.New(fault.NoCapacity, "The host's disk is too full.").
		WithHint("Free some space, as with `belljar checkpoint prune`, or change %s.", settings.DiskReserveMB.Key)
}

// saveToQuit reports whether the sandbox will resume with its windows open. It needs the turn.
func (s *Sandbox) saveToQuit(r *run) bool {
	if !r.machine.CanSave() {
		return false
	}
	halted, err := s.save(context.Background(), r, errQuitting)
	if err != nil {
		s.log.Warn("cannot save the memory", "error", err)
		s.change(func() { r.suspended = halted })
		s.notice("Its memory could not be saved when Belljar quit, so it was shut down. " + inWords(fault.From(err)))
	}
	return err == nil
}

// lastWords is for saved memory that is about to be dropped. If the guest has more
// to tell, it runs once more for the Stopping hooks alone, with no gate and no
// callers. It needs the turn.
func (s *Sandbox) lastWords() {
	rec, config := s.record(), s.m.settings.Latest()
	if rec.Saved == nil || !rec.Saved.Unsettled {
		return
	}
	ctx := context.WithoutCancel(s.life)
	plan, err := s.m.launcher.Plan(ctx, planRequest(rec, config), func(client.Progress) {})
	if err == nil && !s.beingDeleted() {
		err = s.update(func(r *record) { r.Saved = nil })
	}
	var c machine.Config
	if err == nil {
		c, err = s.m.withSidecars(ctx, rec, plan, config)
	}
	var m *machine.Machine
	if err == nil {
		c.Memory = s.memoryDir()
		m, err = s.m.launcher.Boot(ctx, c, nil)
	}
	if err != nil {
		s.log.Warn("cannot wake the guest for its last changes", "error", err)
		return
	}
	defer m.Kill()
	r := newRun(m)
	s.beforeStop(r, nil)
	s.flush(ctx, r)
}

func (s *Sandbox) beingDeleted() bool {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	return s.deleting
}

// resumeSaved leaves the sandbox as it is if it fails before the guest can have
// run. It needs the turn.
func (s *Sandbox) resumeSaved() error {
	rec := s.record()
	if err := s.notHeld(); err != nil {
		return err
	}
	claim, err := s.m.claimFor(rec, slices.Contains(rec.Saved.Capabilities, "fork"), 0)
	if err != nil {
		return err
	}
	if s.View().Phase == client.Stopped {
		s.change(func() { s.phase, s.progress = client.Provisioning, firstStep(claim) })
	}
	s.memory = &memory{dir: s.memoryDir(), guest: *rec.Saved, done: func() {}}
	return s.boot(claim)
}

// restore returns no machine and no error if the guest is to boot afresh. It needs the turn.
func (s *Sandbox) restore(c machine.Config) (*machine.Machine, error) {
	if s.memory == nil {
		return nil, nil
	}
	// Once the guest has written to its disk, that memory would wreck it.
	saved := s.record().Saved
	if saved != nil {
		if err := s.update(func(r *record) { r.Saved, r.Notice = nil, "" }); err != nil {
			return nil, err
		}
	}
	c.Memory = s.memory.dir
	m, err := s.m.launcher.Boot(s.life, c, s.Report)
	if saved != nil && errors.Is(err, hypervisor.ErrRestoreLater) {
		return nil, cmp.Or(s.update(func(r *record) { r.Saved = saved }), err)
	}
	if !errors.Is(err, machine.ErrMemoryLost) {
		return m, err
	}
	s.log.Warn("booting afresh", "error", err)
	s.change(func() {
		s.start.Memory, s.phase, s.progress = false, client.Starting, &client.Progress{Step: "Preparing"}
	})
	s.notice(noticeMemoryLost)
	_, err = s.m.capacity.claim(s.id, s.record().size(), 0)
	return nil, err
}

// recall brings restored programs in line with who drives now. It needs the turn.
func (s *Sandbox) recall(r *run) error {
	if !s.Start().Memory {
		return nil
	}
	guest := s.memory.guest
	r.commands.ids, r.repaintOwed = slices.Clone(guest.Commands), guest.TakenOver
	r.pasted.Store(guest.Pasted)
	taken := s.record().TakenOver
	r.takeoverOwed = taken || guest.TakenOver
	return s.payTakeover(r, taken)
}

// forgetMemory follows every boot. It needs the turn.
func (s *Sandbox) forgetMemory() {
	if s.memory != nil {
		s.memory.done()
		s.memory = nil
	}
	s.dropStaleMemory()
}

// notice tells the user what could not be done, or with "" that it is past.
func (s *Sandbox) notice(words string) {
	if s.record().Notice == words {
		return
	}
	s.note(func(r *record) { r.Notice = words }, func() {})
	if words != "" {
		s.noteLife("", "Notice", words)
	}
}

func suspendedError(name string) error {
	return fault.New(fault.NotReady, "Sandbox %s is suspended.", name).WithHint("`belljar resume %s` wakes it.", name)
}
