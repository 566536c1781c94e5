//go:build guest && linux && amd64

package qemu

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/image"
	launch "belljar/app/machine"
	"belljar/e2e/rig"
	"belljar/guest/wire"
	"belljar/hypervisor"
)

// scribble changes much memory, which calls for more passes, and a few pages all
// the time, without the switches of process that would empty the emulator's TLB.
const scribble = `python3 -c '
import os
memory = bytearray(160 << 20)
if os.fork(): os._exit(0)
os.closerange(0, 3)
while True:
    for n in range(256): memory[::4096] = bytes([n]) * (40 << 10)' `

// witness keeps the machine that it has started.
type witness struct {
	*Backend
	started *savable
}

func (w *witness) Start(ctx context.Context, spec hypervisor.Spec) (hypervisor.Machine, error) {
	m, err := w.Backend.Start(ctx, spec)
	w.started, _ = m.(*savable)
	return m, err
}

func TestACopyOfARunningGuestMissesNoWrite(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	b, dir := &witness{Backend: New()}, t.TempDir()
	launcher := launch.NewLauncher(launch.Options{
		Backends: []hypervisor.Backend{b}, Images: image.NewStore(rig.Images(t)), Owner: dir,
		Agent: filepath.Join(rig.Bin(t), "belljar-guest-linux-amd64"),
	})
	plan, err := launcher.Plan(ctx, launch.PlanRequest{Image: "linux", Policy: launch.Policy{Accelerator: tcg}}, nil)
	require.NoError(t, err)
	guest, err := launcher.Boot(ctx, launch.Config{
		Plan: plan, ID: "busy", Dir: dir, CPUs: 2, MemoryMB: 512, DiskGB: 1, Disposable: true, Screen: client.Screen{Width: 640, Height: 480},
	}, nil)
	require.NoError(t, err)
	defer guest.Kill()
	_, err = guest.Guest().Exec(ctx, wire.Exec{Command: scribble}, io.Discard, io.Discard)
	require.NoError(t, err)

	m := b.started
	for round := range 6 {
		time.Sleep(200 * time.Millisecond)
		saved := t.TempDir()
		require.NoError(t, m.migrate(ctx, saved, true, func() error { return nil }))
		dump := filepath.Join(saved, "dump")
		require.NoError(t, m.monitor.ask(ctx, "pmemsave", arguments{"val": 0, "size": m.memoryBytes, "filename": dump}, nil))
		want, err := os.ReadFile(dump)
		require.NoError(t, err)
		got, err := os.ReadFile(filepath.Join(saved, memoryFile))
		require.NoError(t, err)
		var stale int
		for at := 1 << 20; at < len(want); at += pageSize { // ROMs cover some of the first mebibyte.
			if !bytes.Equal(want[at:at+pageSize], got[at:at+pageSize]) {
				stale++
			}
		}
		if stale > 0 {
			t.Errorf("copy %d has %d stale pages", round, stale)
		}
		require.NoError(t, os.RemoveAll(saved))
		require.NoError(t, m.Resume(ctx))
	}
}
