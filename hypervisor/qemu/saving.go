package qemu

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"belljar/hypervisor"
	"belljar/hypervisor/disk"
)

// The files of a saved machine.
const (
	memoryFile  = "memory.img"
	devicesFile = "devices.bin"
)

// tidyTimeout bounds putting a machine back as it was, which no caller can cancel.
const tidyTimeout = 30 * time.Second

// savable is a machine on a host whose QEMU can map memory from a file.
type savable struct {
	*machine
	memoryBytes int64
	emulated    bool
	// busy keeps a pause or a second copy out of the middle of a copy.
	busy sync.Mutex
}

var (
	_ hypervisor.Saver  = (*savable)(nil)
	_ hypervisor.Forker = (*savable)(nil)
	_ hypervisor.Meter  = (*savable)(nil)
)

func (m *savable) Pause(ctx context.Context) error {
	m.busy.Lock()
	defer m.busy.Unlock()
	return m.machine.Pause(ctx)
}

func (m *savable) Resume(ctx context.Context) error {
	m.busy.Lock()
	defer m.busy.Unlock()
	return m.machine.Resume(ctx)
}

func (m *savable) PrivateBytes() (int64, error) { return privateBytes(m.process.Pid) }

func (m *savable) Save(ctx context.Context, to string) error {
	m.busy.Lock()
	defer m.busy.Unlock()
	err := m.machine.Pause(ctx)
	if err == nil {
		_, err = m.prepare(ctx)
	}
	if err == nil {
		err = m.migrate(ctx, to, false, func() error { return nil })
	}
	if err != nil {
		return err
	}
	return flush(to, memoryFile, devicesFile)
}

func (m *savable) Snapshot(ctx context.Context, to string) (stood time.Duration, err error) {
	m.busy.Lock()
	defer m.busy.Unlock()
	running, err := m.prepare(ctx)
	if err != nil {
		return 0, err
	}
	defer m.dropMirror(ctx)
	if err := m.startMirror(ctx, filepath.Join(to, copyFile)); err != nil {
		return 0, err
	}
	before := m.monitor.haltedFor()
	err = m.migrate(ctx, to, running, func() error { return m.finishMirror(ctx) })
	if running {
		tidy, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
		defer cancel()
		err = errors.Join(err, m.machine.Resume(tidy))
		_, _ = m.monitor.state(tidy) // This gives the last event time to be counted.
		stood = m.monitor.haltedFor() - before
	}
	if err != nil {
		return 0, err
	}
	return stood, flush(to, memoryFile, devicesFile, copyFile)
}

// prepare reports whether the machine runs. One that has stayed halted since it
// was last saved has let go of its disks, and takes them again by running for
// an instant.
func (m *savable) prepare(ctx context.Context) (running bool, err error) {
	state, err := m.monitor.state(ctx)
	if state == "postmigrate" {
		ctx := context.WithoutCancel(ctx)
		err = errors.Join(m.machine.Resume(ctx), m.machine.Pause(ctx))
	}
	return state == "running", err
}

func flush(dir string, names ...string) error {
	for _, name := range names {
		if err := disk.Flush(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// attachSaved hands the saved devices to a QEMU that is about to start. The
// caller closes the file.
func attachSaved(cmd *exec.Cmd, spec hypervisor.Spec) (*os.File, error) {
	// QEMU would make a memory file that is missing or empty.
	info, err := os.Stat(filepath.Join(spec.Memory, memoryFile))
	if err != nil {
		return nil, err
	}
	if info.Size() != int64(spec.MemoryMB)<<20 {
		return nil, fmt.Errorf("it has %d bytes of memory, not %d MiB", info.Size(), spec.MemoryMB)
	}
	devices, err := os.Open(filepath.Join(spec.Memory, devicesFile))
	cmd.ExtraFiles = append(cmd.ExtraFiles, devices)
	return devices, err
}

// goOn runs a machine as soon as QEMU has loaded it. QEMU exits if it cannot.
func (m *machine) goOn(ctx context.Context) error {
	err := poll(ctx, func() (bool, error) {
		state, err := m.monitor.state(ctx)
		return state != "inmigrate", err
	})
	if err != nil {
		return err
	}
	return m.Resume(ctx)
}

// poll asks until the answer is yes or an error.
func poll(ctx context.Context, done func() (bool, error)) error {
	for {
		if yes, err := done(); yes || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(4 * time.Millisecond):
		}
	}
}
