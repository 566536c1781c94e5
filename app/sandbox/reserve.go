package sandbox

import (
	"slices"
)

// Reservation is the share of the host that a machine has before it is a sandbox:
// a spare, a pool's member, or a template in the making. It is never in a
// sandbox's way, and is the first to go under pressure.
type Reservation struct {
	ledger *ledger
	most   size
	giveUp func()

	// These are guarded by the ledger's mu.
	now     size
	private func() (int64, bool)
}

// Reserve fails with no_capacity unless there is room beside all sandboxes and
// reservations. When the room is needed, the reservation is released and giveUp
// is called once, by whoever needs it, to end the machine.
func (m *Manager) Reserve(memoryMB, diskGB int, giveUp func()) (*Reservation, error) {
	return m.capacity.reserve(size{memoryMB, diskGB}, giveUp)
}

func (l *ledger) reserve(want size, giveUp func()) (*Reservation, error) {
	host, err := l.measure()
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.serve(host)
	if err := host.fits(want, l.total()); err != nil {
		return nil, err
	}
	r := &Reservation{ledger: l, most: want, now: want, giveUp: giveUp}
	l.reserved = append(l.reserved, r)
	return r, nil
}

// CountPrivate is for a machine that was restored, and so shares its memory and
// disk. From now on it counts for what its PrivateBytes says.
func (r *Reservation) CountPrivate(private func() (int64, bool)) {
	now := r.most.thin().measured(r.most, private)
	r.ledger.mu.Lock()
	defer r.ledger.mu.Unlock()
	r.now, r.private = now, private
}

// Release is for when the machine has ended or become a sandbox. It is safe to repeat.
func (r *Reservation) Release() {
	l := r.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reserved = slices.DeleteFunc(l.reserved, func(other *Reservation) bool { return other == r })
}

// total is what sandboxes and reservations take together. It needs mu.
func (l *ledger) total() (sum size) {
	for _, s := range l.held {
		sum = sum.plus(s)
	}
	for _, r := range l.reserved {
		sum = sum.plus(r.now)
	}
	return sum
}

// giveUpNewest ends one reservation, and reports whether there was one.
func (l *ledger) giveUpNewest() bool {
	l.mu.Lock()
	if len(l.reserved) == 0 {
		l.mu.Unlock()
		return false
	}
	newest := l.reserved[len(l.reserved)-1]
	l.reserved = l.reserved[:len(l.reserved)-1]
	l.mu.Unlock()
	newest.giveUp()
	return true
}

// remeasure brings the reservations that count private memory up to date, and
// reports whether there are any reservations at all.
func (l *ledger) remeasure() bool {
	l.mu.Lock()
	some := len(l.reserved) > 0
	reserved := slices.DeleteFunc(slices.Clone(l.reserved), func(r *Reservation) bool { return r.private == nil })
	l.mu.Unlock()
	for _, r := range reserved {
		r.CountPrivate(r.private)
	}
	return some
}
