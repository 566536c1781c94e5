//go:build guest && linux

package warm

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/mem"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/daemon"
	"belljar/app/home"
	"belljar/app/settings"
	"belljar/e2e/rig"
	"belljar/hypervisor"
	"belljar/hypervisor/qemu"
)

// forkless is QEMU with nothing beyond the core of the contract.
type forkless struct{ hypervisor.Backend }

func (b forkless) Probe(ctx context.Context) hypervisor.Status {
	status := b.Backend.Probe(ctx)
	status.Forks = false
	return status
}

func (b forkless) Start(ctx context.Context, spec hypervisor.Spec) (hypervisor.Machine, error) {
	m, err := b.Backend.Start(ctx, spec)
	return struct{ hypervisor.Machine }{m}, err
}

func TestARuntimeThatCannotForkKeepsASpare(t *testing.T) {
	if memory, err := mem.VirtualMemory(); err != nil || memory.Total <= 8<<30 {
		t.Skip("this host keeps no spare")
	}
	h := home.Home(t.TempDir())
	t.Setenv("BELLJAR_IMAGES", rig.Images(t))
	require.NoError(t, settings.Set(h.Config(), settings.SecretStore.Key, client.StoreFile))
	ctx, quit := context.WithCancel(t.Context())
	ready, ended := make(chan string), make(chan error, 1)
	options := daemon.Options{
		Home: h.Dir(), Listen: ":0", Backends: []hypervisor.Backend{forkless{qemu.New()}},
		GuestAgent: filepath.Join(rig.Bin(t), rig.AgentName), Ready: func(string) { close(ready) },
	}
	go func() { ended <- daemon.Run(ctx, options) }()
	select {
	case <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	defer func() {
		quit()
		require.NoError(t, <-ended)
		require.Zero(t, machines(h.Dir()))
	}()
	c, err := client.Connect(ctx, client.Options{Home: h.Dir()})
	require.NoError(t, err)

	require.NoError(t, c.Delete(ctx, create(t, c, small, client.StartedCold).ID))
	await(t, "the spare", func() bool {
		log, _ := os.ReadFile(h.Log())
		return strings.Contains(string(log), "prepared a sandbox")
	})
	req := small
	req.Env = map[string]string{"WHO": "me"}
	result, err := c.Exec(ctx, create(t, c, req, client.StartedSpare).ID, client.ExecRequest{Command: "echo $WHO"})
	require.NoError(t, err)
	require.Equal(t, "me\n", result.Stdout)
	await(t, "the next spare to begin", func() bool { return machines(h.Dir()) == 2 })
	require.NoDirExists(t, h.Templates())
}
