package qemu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
)

const (
	migrationSocket = "save.sock"
	// haltMS is how long the last changed pages may take to copy, with the guest halted.
	haltMS = 60
	// maxPasses ends the chase after a guest that changes its memory faster
	// than it can be copied. It is then halted for as long as the rest takes.
	maxPasses = 6
	anyHaltMS = 2_000_000
	// noLimit is a bandwidth in bytes a second.
	noLimit = 1 << 40
)

type migrationStatus struct {
	Status string `json:"status"`
	Error  string `json:"error-desc"`
	RAM    struct {
		Passes int `json:"dirty-sync-count"`
	} `json:"ram"`
}

func (s migrationStatus) over() bool {
	return slices.Contains([]string{"", "completed", "failed", "cancelled"}, s.Status)
}

// migrate copies the memory and the devices into a folder while the guest runs,
// and halts it for the last of them, which is when it calls atHalt. After a
// success the machine stays halted.
func (m *savable) migrate(ctx context.Context, to string, running bool, atHalt func() error) error {
	var listener net.Listener
	path := filepath.Join(m.dir, migrationSocket)
	_ = os.Remove(path)
	err := withSocketPath(m.dir, migrationSocket, func(path string) (err error) {
		listener, err = new(net.ListenConfig).Listen(ctx, "unix", path)
		return err
	})
	if err != nil {
		return err
	}
	listener.(*net.UnixListener).SetUnlinkOnClose(false) // Its path may lead elsewhere by now.
	defer func() { _ = os.Remove(path) }()

	received := make(chan error, 1)
	go func() { received <- m.receive(listener, to) }()
	if err = m.send(ctx, m.safePace(running), atHalt); err != nil {
		m.cancelMigration(ctx)
		_ = listener.Close()
	}
	// A failed write comes first, since it is what made QEMU fail.
	err = errors.Join(<-received, err)
	_ = listener.Close()
	return err
}

func (m *savable) receive(listener net.Listener, to string) (err error) {
	stream, err := listener.Accept()
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	create := func(name string) (*os.File, error) {
		return os.OpenFile(filepath.Join(to, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}
	memory, memoryErr := create(memoryFile)
	devices, devicesErr := create(devicesFile)
	defer func() { err = cmp.Or(err, errors.Join(memory.Close(), devices.Close())) }()
	if err := cmp.Or(memoryErr, devicesErr, memory.Truncate(m.memoryBytes)); err != nil {
		return err
	}
	return split(stream, devices, memory, m.memoryBytes)
}

// pace is how a machine's memory is copied.
type pace int

const (
	// halted copies all of it with the guest halted.
	halted pace = iota
	// onePass copies it while the guest runs, and what changed meanwhile with the guest halted.
	onePass
	// manyPasses copies the changes again until few are left.
	manyPasses
)

// safePace works round a fault in the emulator before QEMU 9. Each pass starts
// by marking the pages clean, and a processor that was writing to one then goes
// on unnoticed. So a pass must start with the guest halted, and be the only
// one, which QEMU 8 cannot be held to.
func (m *savable) safePace(running bool) pace {
	switch major := m.monitor.socket.Version.QEMU.Major; {
	case !running, m.emulated && major == 8:
		return halted
	case m.emulated && major < 8:
		return onePass
	}
	return manyPasses
}

func (m *savable) begin(ctx context.Context, p pace) error {
	limit := map[pace]int{halted: anyHaltMS, onePass: 0, manyPasses: haltMS}[p]
	err := cmp.Or(
		m.monitor.ask(ctx, "migrate-set-capabilities", arguments{
			"capabilities": []arguments{{"capability": "pause-before-switchover", "state": true}},
		}, nil),
		m.monitor.ask(ctx, "migrate-set-parameters", arguments{"max-bandwidth": noLimit, "downtime-limit": limit}, nil),
	)
	if err == nil && p != manyPasses {
		err = m.machine.Pause(ctx)
	}
	if err != nil {
		return err
	}
	return m.monitor.ask(ctx, "migrate", arguments{"uri": "unix:" + migrationSocket}, nil)
}

func (m *savable) send(ctx context.Context, p pace, atHalt func() error) error {
	if err := m.begin(ctx, p); err != nil {
		return err
	}
	var woken, hurried, ending bool
	return poll(ctx, func() (bool, error) {
		var now migrationStatus
		switch err := m.monitor.ask(ctx, "query-migrate", nil, &now); {
		case err != nil || now.Status == "completed":
			return true, err
		case now.over():
			return true, fmt.Errorf("QEMU could not save the machine: %s %s", now.Status, now.Error)
		case ending:
		case p == onePass && now.RAM.Passes > 1:
			return true, errors.New("QEMU began a second pass, which may miss a write")
		case now.Status == "pre-switchover":
			ending = true
			if err := atHalt(); err != nil {
				return true, err
			}
			return false, m.monitor.ask(ctx, "migrate-continue", arguments{"state": now.Status}, nil)
		case p == onePass && now.Status == "active" && !woken:
			woken = true
			_ = m.machine.Resume(ctx) // QEMU refuses if the pass is over already.
		case now.RAM.Passes >= maxPasses && !hurried:
			hurried = true
			return false, m.monitor.ask(ctx, "migrate-set-parameters", arguments{"downtime-limit": anyHaltMS}, nil)
		}
		return false, nil
	})
}

func (m *savable) cancelMigration(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	_ = m.monitor.run(ctx, "migrate_cancel")
	_ = poll(ctx, func() (bool, error) {
		var now migrationStatus
		err := m.monitor.ask(ctx, "query-migrate", nil, &now)
		return now.over(), err
	})
}
