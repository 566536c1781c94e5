package sandbox

import (
	"context"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/mem"

	"belljar/app/fault"
	"belljar/app/machine"
)

const (
	// stockGap is how often the work done beforehand is looked over, and tried again.
	stockGap = 5 * time.Second
	// calmTime is how long nothing is prepared after something had to give way.
	calmTime = 30 * time.Second
)

// stock is all that is prepared before anybody asks for it: templates that are
// being made, the spare, and pools. It only takes room that no sandbox needs.
type stock struct {
	life context.Context
	end  context.CancelFunc
	// hostMemory is in bytes.
	hostMemory func() uint64
	// making is full while a template is being made.
	making chan struct{}
	// poolsFile stores the pools, and editing orders changes to them. It is taken before mu.
	poolsFile string
	editing   sync.Mutex

	// mu is never held along with another lock of the manager's.
	mu sync.Mutex
	// wanted has the templates that are to be made, by key. Each channel is closed
	// once its template was tried, and one that failed stays for a while.
	wanted map[string]chan struct{}
	spare  *shelf
	pools  map[string]*pool
	calm   time.Time
}

func newStock(poolsFile string) *stock {
	st := &stock{
		hostMemory: hostMemory, making: make(chan struct{}, 1), poolsFile: poolsFile,
		wanted: map[string]chan struct{}{}, pools: map[string]*pool{},
	}
	st.life, st.end = context.WithCancel(context.Background())
	return st
}

// close lets no pool begin afterwards. The manager's work includes ending the rest.
func (st *stock) close() {
	st.editing.Lock()
	defer st.editing.Unlock()
	st.end()
}

func hostMemory() uint64 {
	memory, err := mem.VirtualMemory()
	if err != nil {
		return 0
	}
	return memory.Total
}

var errGaveWay = fault.New(fault.NoCapacity, "Sandboxes that are in use need this computer's memory or disk space.")

// reserve takes room for a machine that nobody uses yet. giveUp is called if a sandbox needs it.
func (m *Manager) reserve(c machine.Config, giveUp func()) (*Reservation, error) {
	st := m.stock
	st.mu.Lock()
	calm := time.Now().Before(st.calm)
	st.mu.Unlock()
	if calm {
		return nil, errGaveWay
	}
	return m.Reserve(c.MemoryMB, c.DiskGB, func() {
		st.mu.Lock()
		st.calm = time.Now().Add(calmTime)
		st.mu.Unlock()
		giveUp()
	})
}
