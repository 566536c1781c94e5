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
func (m *savable) migrate(ctx context.Context, to string, atHalt func() error) error {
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
	if err = m.send(ctx, atHalt); err != nil {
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

func (m *savable) send(ctx context.Context, atHalt func() error) error {
	err := cmp.Or(
		m.monitor.ask(ctx, "migrate-set-capabilities", arguments{
			"capabilities": []arguments{{"capability": "pause-before-switchover", "state": true}},
		}, nil),
		m.monitor.ask(ctx, "migrate-set-parameters", arguments{"max-bandwidth": noLimit, "downtime-limit": haltMS}, nil),
	)
	if err == nil {
		err = m.monitor.ask(ctx, "migrate", arguments{"uri": "unix:" + migrationSocket}, nil)
	}
	if err != nil {
		return err
	}
	var hurried, halted bool
	return poll(ctx, func() (bool, error) {
		var now migrationStatus
		switch err := m.monitor.ask(ctx, "query-migrate", nil, &now); {
		case err != nil || now.Status == "completed":
			return true, err
		case now.over():
			return true, fmt.Errorf("QEMU could not save the machine: %s %s", now.Status, now.Error)
		case now.Status == "pre-switchover" && !halted:
			halted = true
			if err := atHalt(); err != nil {
				return true, err
			}
			return false, m.monitor.ask(ctx, "migrate-continue", arguments{"state": now.Status}, nil)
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
