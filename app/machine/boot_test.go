package machine

import (
	"context"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/fault"
	"belljar/app/image"
	"belljar/hypervisor"
)

// dying is a back end whose machines end at once, with the same last words.
type dying struct {
	named
	console string
	starts  int
}

func (*dying) Scratch(context.Context, string, int64) (string, error) { return "", nil }
func (*dying) Stop(context.Context) error                             { return nil }

func (d *dying) Start(context.Context, hypervisor.Spec) (hypervisor.Machine, error) {
	d.starts++
	return d, nil
}

func (*dying) Dial(ctx context.Context) (io.ReadWriteCloser, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func (d *dying) Wait() hypervisor.Exit {
	return hypervisor.Exit{Cause: hypervisor.PoweredOff, Log: d.console}
}

func TestOnlyTheEmulatorsSlipEarnsASecondBoot(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("modules.cpio", nil, 0o600))
	for console, starts := range map[string]int{"[    2.188399] Oops: int3: 0000 [#1] PREEMPT SMP NOPTI": 2, "Kernel panic - not syncing": 1} {
		b := &dying{console: console}
		_, err := NewLauncher(Options{Backends: []hypervisor.Backend{b}, Agent: "modules.cpio"}).
			BootToAgent(t.Context(), Config{Plan: Plan{Image: &image.Image{OS: "linux"}}, Dir: "machine"})
		require.True(t, fault.Is(err, fault.GuestFailed), err)
		require.Equal(t, starts, b.starts)
	}
}
