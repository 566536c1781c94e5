package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"belljar/app/client"
	"belljar/app/settings"
)

// measureEvery is how long the private memory of a restored machine may grow unseen.
const measureEvery = 2 * time.Second

// claimFor takes room for a sandbox. One that shares its memory claims little,
// but must still be able to grow to its size.
func (m *Manager) claimFor(rec record, shares bool, patience time.Duration) (*claim, error) {
	if !shares {
		return m.capacity.claim(rec.ID, rec.size(), patience)
	}
	host, err := m.measureHost()
	if err != nil {
		return nil, err
	}
	if err := host.possible(rec.size()); err != nil {
		return nil, err
	}
	return m.capacity.claim(rec.ID, rec.size().thin(), patience)
}

// count tells the ledger what a machine takes now, and returns that memory.
func (s *Sandbox) count(r *run) int {
	now := s.record().size()
	if r.machine.Restored() {
		now = now.thin().measured(now, r.machine.PrivateBytes)
	}
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	if s.run == r {
		s.m.capacity.recount(s.id, now)
	}
	return now.memoryMB
}

// recount changes a share that is held, whether or not the new one fits.
func (l *ledger) recount(id string, now size) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, held := l.held[id]; held {
		l.held[id] = now
	}
}

// shortage says what the host has too little of.
func (l *ledger) shortage() (memory, disk bool) {
	host, err := l.measure()
	if err != nil {
		return false, false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	total := l.total()
	return host.scarce || total.memoryMB > host.memoryMB, host.fits(size{}, size{diskGB: total.diskGB}) != nil
}

// makeRoom gives up reservations while there is a shortage, and reports whether
// memory is still short.
func (l *ledger) makeRoom() bool {
	for {
		if memory, disk := l.shortage(); !memory && !disk || !l.giveUpNewest() {
			return memory
		}
	}
}

func (m *Manager) watchPressure(ctx context.Context) {
	ticker := time.NewTicker(measureEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			m.relieve()
		case <-ctx.Done():
			return
		}
	}
}

// grower is a restored machine, which was let in for less than it may come to take.
type grower struct {
	*Sandbox
	run      *run
	busy     int
	memoryMB int
}

// relieve measures the machines that can grow. If memory is short when all
// reservations have gone, it suspends one: the largest of those not in use.
func (m *Manager) relieve() {
	var growers []grower
	m.mu.Lock()
	for _, s := range m.sandboxes {
		if r := s.run; r != nil && !r.suspended && r.machine.Restored() {
			g := grower{Sandbox: s, run: r}
			if s.rec.TakenOver {
				g.busy = 2
			} else if s.occupied() {
				g.busy = 1
			}
			growers = append(growers, g)
		}
	}
	m.mu.Unlock()
	for i, g := range growers {
		growers[i].memoryMB = g.count(g.run)
	}
	if reserved := m.capacity.remeasure(); !reserved && len(growers) == 0 || !m.capacity.makeRoom() {
		return
	}
	slices.SortFunc(growers, func(a, b grower) int { return cmp.Or(a.busy-b.busy, b.memoryMB-a.memoryMB) })
	for _, g := range growers {
		if g.yield() {
			return
		}
	}
}

// yield suspends the sandbox, unless it is in the middle of another change.
func (g grower) yield() bool {
	select {
	case g.turn <- struct{}{}:
		defer g.endTurn()
	default:
		return false
	}
	if g.running() != g.run || g.life.Err() != nil {
		return false
	}
	if err := g.suspend(); err != nil {
		g.log.Error("cannot suspend under memory pressure", "error", err)
		return false
	}
	g.Note(client.TimelineEvent{
		Kind: client.KindAlert, Alert: client.AlertMemoryPressure, Summary: "Suspended, as this computer ran short of memory",
		Reason: fmt.Sprintf("It had %d MiB of its own. Delete or suspend another sandbox and resume this one, or change %s.", g.memoryMB, settings.CapacityMemoryMB.Key),
	})
	return true
}
