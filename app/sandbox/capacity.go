package sandbox

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/mem"

	"belljar/app/fault"
	"belljar/app/settings"
)

// size is what a running sandbox takes of the host.
type size struct{ memoryMB, diskGB int }

func (s size) plus(other size) size {
	return size{s.memoryMB + other.memoryMB, s.diskGB + other.diskGB}
}

// A machine that is restored shares its memory and disk with what was saved.
const (
	// thinMemoryMB is what it counts for at least, and until it is measured.
	thinMemoryMB = 256
	thinDiskGB   = 2
)

// thin is what a restored machine of this size claims.
func (s size) thin() size { return size{min(s.memoryMB, thinMemoryMB), min(s.diskGB, thinDiskGB)} }

// measured is s with the private memory of a machine whose full size is most.
// Where that cannot be told, all of its memory counts.
func (s size) measured(most size, private func() (int64, bool)) size {
	s.memoryMB = most.memoryMB
	if bytes, ok := private(); ok {
		s.memoryMB = min(max(int(bytes>>20), thinMemoryMB), most.memoryMB)
	}
	return s
}

// room is what the host has for sandboxes.
type room struct {
	memoryMB int
	// freeMB is the free space on the home's volume less the reserve.
	freeMB, volumeMB int
	diskPercent      int
	// scarce says that the host is about to run out of memory, whoever has it.
	scarce bool
}

func (m *Manager) measureHost() (room, error) {
	config := m.settings.Latest()
	memory, memoryErr := mem.VirtualMemory()
	volume, volumeErr := disk.Usage(m.dir)
	if err := cmp.Or(memoryErr, volumeErr); err != nil {
		return room{}, fault.New(fault.Internal, "The host's memory and disk space cannot be measured.").
			WithHint("Check that Belljar's home folder is still there.").WithCause(err)
	}
	return room{
		memoryMB:    cmp.Or(settings.CapacityMemoryMB.In(config), max(int(memory.Total>>20)-settings.MemoryReserveMB.In(config), 0)),
		freeMB:      int(volume.Free>>20) - settings.DiskReserveMB.In(config),
		volumeMB:    int(volume.Total >> 20),
		scarce:      int(memory.Available>>20) < settings.MemoryReserveMB.In(config)/4,
		diskPercent: settings.DiskPercent.In(config),
	}, nil
}

// possible refuses what no amount of waiting would make room for.
func (r room) possible(want size) *fault.Error {
	switch {
	case want.memoryMB > r.memoryMB:
		return fault.New(fault.NoCapacity, "The sandbox needs %d MiB of memory, and this computer has %d MiB for sandboxes in all.", want.memoryMB, r.memoryMB).
			WithHint("Ask for less memory_mb, or change %s or %s.", settings.CapacityMemoryMB.Key, settings.MemoryReserveMB.Key)
	case want.diskGB > maxDiskGB:
		return fault.New(fault.NoCapacity, "A disk of %d GiB is more than the %d GiB that one can be.", want.diskGB, maxDiskGB).
			WithHint("Ask for less disk_gb.")
	case r.diskPercent > 0 && want.diskGB<<10 > r.volumeMB:
		return fault.New(fault.NoCapacity, "A disk of %d GiB is larger than the host's, of %d GiB.", want.diskGB, r.volumeMB>>10).
			WithHint("Ask for less disk_gb, or set %s to 0.", settings.DiskPercent.Key)
	}
	return nil
}

// fits is the capacity rule.
func (r room) fits(want, taken size) *fault.Error {
	if err := r.possible(want); err != nil {
		return err
	}
	if left := r.memoryMB - taken.memoryMB; want.memoryMB > left {
		return fault.New(fault.NoCapacity, "The sandbox needs %d MiB of memory, and the others leave %d MiB.", want.memoryMB, max(left, 0)).
			WithHint("Delete a sandbox, ask for less memory_mb, wait with queue_s, or change %s.", settings.CapacityMemoryMB.Key)
	}
	if need := (taken.diskGB + want.diskGB) << 10 * r.diskPercent / 100; need > r.freeMB {
		return fault.New(fault.NoCapacity, "The host's disk is too full: the sandbox needs %d MiB more of free space.", need-r.freeMB).
			WithHint("Free some space, ask for less disk_gb, or change %s or %s.", settings.DiskPercent.Key, settings.DiskReserveMB.Key)
	}
	return nil
}

// ledger counts the sandboxes that are booting, running or paused.
type ledger struct {
	measure func() (room, error)

	mu    sync.Mutex
	held  map[string]size
	queue []*claim
	// reserved do not count against a claim, as they are given up for it.
	reserved []*Reservation
}

// claim is a sandbox's share of the host, or its place in the queue for one.
type claim struct {
	id      string
	want    size
	until   time.Time
	granted chan struct{}
	// refusal is why it does not fit yet. It is guarded by the ledger's mu.
	refusal *fault.Error
}

func newLedger(measure func() (room, error)) *ledger {
	return &ledger{measure: measure, held: map[string]size{}}
}

// claim takes room for a sandbox, in place of any that it holds. If there is
// none it fails, or with patience joins the queue.
func (l *ledger) claim(id string, want size, patience time.Duration) (*claim, error) {
	host, err := l.measure()
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.serve(host)
	c := &claim{id: id, want: want, until: time.Now().Add(patience), granted: make(chan struct{})}
	if l.grant(c, host) {
		return c, nil
	}
	if patience == 0 || host.possible(want) != nil {
		return nil, c.refusal
	}
	l.queue = append(l.queue, c)
	return c, nil
}

func (l *ledger) grant(c *claim, host room) bool {
	var taken size
	for id, s := range l.held {
		if id != c.id {
			taken = taken.plus(s)
		}
	}
	if c.refusal = host.fits(c.want, taken); c.refusal != nil {
		return false
	}
	l.held[c.id] = c.want
	close(c.granted)
	return true
}

// serve goes through the queue in order. A claim that does not fit holds up
// nobody, or one agent could keep every other caller waiting.
func (l *ledger) serve(host room) {
	var waiting []*claim
	for _, c := range l.queue {
		if !l.grant(c, host) {
			waiting = append(waiting, c)
		}
	}
	l.queue = waiting
}

// review serves the queue after room was freed, or disk space or the settings
// may have changed.
func (l *ledger) review() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) == 0 {
		return
	}
	if host, err := l.measure(); err == nil {
		l.serve(host)
	}
}

// restore gives a sandbox back the share that it had before a claim.
func (l *ledger) restore(id string, had size) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held[id] = had
}

// release gives up a sandbox's share or its place in the queue.
func (l *ledger) release(id string) {
	l.mu.Lock()
	delete(l.held, id)
	l.queue = slices.DeleteFunc(l.queue, func(c *claim) bool { return c.id == id })
	l.mu.Unlock()
	l.review()
}

func (c *claim) waiting() bool {
	select {
	case <-c.granted:
		return false
	default:
		return true
	}
}

// wait returns when the claim is granted. After an error, release it.
func (l *ledger) wait(ctx context.Context, c *claim) error {
	select {
	case <-c.granted:
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(time.Until(c.until)):
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.refusal != nil {
		return c.refusal
	}
	return nil
}
