// Package sandbox runs the life of sandboxes: it creates, boots, suspends,
// expires and deletes them, and decides who sees which.
package sandbox

import (
	"context"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/profiles"
	"belljar/app/tokens"
)

// Sandbox is one sandbox, from its creation until its files are gone.
type Sandbox struct {
	m   *Manager
	id  string
	log *slog.Logger

	// life ends when the sandbox is being deleted, or the daemon quits.
	life context.Context
	end  context.CancelCauseFunc
	// gone is closed once it is deleted, with goneErr set.
	gone    chan struct{}
	goneErr error
	// turn is full during a boot, a stop or any other change to its machine.
	turn chan struct{}
	// asker is who asked for that change, if anybody did. The turn guards it.
	asker string
	// opening is set from its creation until its first machine starts. The turn guards it.
	opening *opening
	// fresh is set until its first boot has ended. The turn guards it.
	fresh bool
	// credentials are the create's, for its image's registry, until the first boot has ended.
	credentials *client.Credentials
	// memory is what the next boot goes on from, if anything. The turn guards it.
	memory *memory
	// saving orders changes to the record. It is taken before m.mu.
	saving sync.Mutex
	// marking orders the starts and ends of takeovers. It is taken before saving.
	marking sync.Mutex
	// agentCalls counts the calls that a takeover ends.
	agentCalls atomic.Int64

	// The rest is guarded by m.mu.
	rec      record
	phase    client.Phase
	progress *client.Progress
	run      *run // nil unless the phase is ready, and then too while it is saved to disk
	start    Start
	// failure is why it stopped, if nobody asked it to.
	failure  *fault.Error
	alerts   map[string]*alertGroup
	holding  bool
	deleting bool
	expiring bool
	idle     time.Duration
	// interrupt ends the save or checkpoint that is under way, if any.
	interrupt context.CancelCauseFunc
	// open ends when the sandbox is closed to agents other than its maker.
	open      context.Context
	closeOpen context.CancelCauseFunc
	// untaken has ended during a takeover.
	untaken context.Context
	take    context.CancelCauseFunc
	// announcedTaken is TakenOver as the last event had it.
	announcedTaken bool
	changed        chan struct{}
}

func (m *Manager) newSandbox(rec record, phase client.Phase) *Sandbox {
	s := &Sandbox{
		m: m, id: rec.ID, log: m.log.With("sandbox", rec.ID), rec: rec, phase: phase,
		gone: make(chan struct{}), turn: make(chan struct{}, 1), changed: make(chan struct{}),
		alerts: map[string]*alertGroup{},
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	s.open, s.closeOpen = context.WithCancelCause(context.Background())
	s.announcedTaken = rec.TakenOver
	s.followTakeover()
	return s
}

// ID is never used for another sandbox.
func (s *Sandbox) ID() string { return s.id }

// Context ends when the sandbox is being deleted or the daemon quits, with a
// *fault.Error as its cause.
func (s *Sandbox) Context() context.Context { return s.life }

// View is the sandbox as the API reports it.
func (s *Sandbox) View() client.Sandbox {
	view, _ := s.Watch()
	return view
}

// Watch returns the View and a channel that is closed when it next changes.
func (s *Sandbox) Watch() (client.Sandbox, <-chan struct{}) {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	return s.view(), s.changed
}

func (s *Sandbox) dir() string { return s.m.dirOf(s.id) }

func (s *Sandbox) record() record {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	return s.rec
}

// view needs m.mu.
func (s *Sandbox) view() client.Sandbox {
	r, g := s.rec, s.rec.Grants.clone()
	v := client.Sandbox{
		ID: r.ID, Name: r.Name, Location: local, Kind: "vm",
		Runtime: r.Runtime, RuntimeReason: r.RuntimeReason, Accelerator: r.Accelerator, HardwareIsolated: r.HardwareIsolated,
		OS: r.OS, Image: r.Image, ImageDigest: r.ImageDigest,
		Phase: s.phase, Progress: s.progress, Persistent: r.Persistent,
		CreatedAt: r.CreatedAt, ExpiresAt: r.ExpiresAt, OnExpire: r.OnExpire, IdleS: r.IdleS,
		CPUs: r.CPUs, MemoryMB: r.MemoryMB, DiskGB: r.DiskGB,
		Screen: client.Screen{Width: r.ScreenWidth, Height: r.ScreenHeight},
		Labels: map[string]string{}, Capabilities: []string{}, Agents: r.Agents,
		Profile: g.Profile, Network: g.Network, Record: g.Record, TakenOver: r.TakenOver,
		Secrets: append([]string{}, g.Secrets...), Folders: append([]client.Folder{}, g.Folders...),
		Refused: append([]string{}, g.Refused[client.ApprovalHost]...), Held: r.Held, Warnings: profiles.Warnings(g.Network, g.Secrets, g.Folders),
	}
	if v.Remember = g.Browser.Holder == r.ID; g.Browser.Warning != "" {
		v.Warnings = append(v.Warnings, g.Browser.Warning)
	}
	if s.run != nil {
		v.Warnings = append(v.Warnings, s.run.machine.Warnings()...)
	}
	maps.Copy(v.Labels, r.Labels)
	v.Services, v.Sidecars = map[string]int{}, r.Launch.Views()
	maps.Copy(v.Services, r.Launch.Services)
	if s.run != nil {
		v.Suspended, v.Started = s.run.suspended, s.run.started
		v.Capabilities = append(v.Capabilities, s.run.machine.Capabilities()...)
	} else {
		v.Suspended = s.phase == client.Ready || s.savedByQuit()
	}
	if v.From, v.Notice, v.Saved = r.From, r.Notice, r.Saved != nil; v.Saved {
		v.Capabilities = append(v.Capabilities, r.Saved.Capabilities...)
	}
	if s.savedByQuit() {
		v.StopReason = reasonSaved
	} else if s.phase == client.Stopped {
		v.StopReason, v.Failed = r.StopReason, r.Failed
	}
	return v
}

// savedByQuit reports whether its memory is from before the daemon started. It is
// then both stopped, as is any sandbox after a quit, and suspended. It needs m.mu.
func (s *Sandbox) savedByQuit() bool { return s.phase == client.Stopped && s.rec.Saved != nil }

// change runs f under m.mu and announces the result.
func (s *Sandbox) change(f func()) {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	f()
	s.announce(client.EventPhase)
}

// announce needs m.mu, which keeps events in the order of the changes.
func (s *Sandbox) announce(kind string) {
	then := s.rec
	// Agents hear that a takeover begins and ends, and nothing between.
	private := then.TakenOver && s.announcedTaken && kind != client.EventDeleted
	s.announcedTaken = then.TakenOver
	s.m.events.Publish(client.Event{Type: kind, Sandbox: new(s.view())}, func(c *tokens.Caller) bool {
		return (c.Owner || !private) && then.visibleTo(c) && s.record().visibleTo(c)
	})
	close(s.changed)
	s.changed = make(chan struct{})
}

// inWords is a failure as a stop reason.
func inWords(f *fault.Error) string {
	if headline(f.Detail) != f.Detail {
		return f.Detail + "\n" + f.Hint
	}
	return strings.TrimSpace(f.Detail + " " + f.Hint)
}

// headline leaves out the output of a command that a reason quotes, which neither
// the log nor the timeline may hold.
func headline(reason string) string {
	first, _, _ := strings.Cut(reason, "\n")
	return first
}
