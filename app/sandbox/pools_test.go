package sandbox

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/events"
	"belljar/app/fault"
	"belljar/app/image"
	"belljar/app/machine"
	"belljar/app/settings"
	"belljar/app/tokens"
	"belljar/app/warm"
	"belljar/hypervisor"
)

// idleBackend can be chosen, but has no accelerator that the settings allow, so nothing boots.
type idleBackend struct{ hypervisor.Backend }

func (idleBackend) Name() string { return "idle" }

func (idleBackend) Reap(context.Context, string) error { return nil }

func (idleBackend) Probe(context.Context) hypervisor.Status {
	return hypervisor.Status{Accelerators: []hypervisor.Accelerator{{Name: "none"}}}
}

var (
	poolOwner = &tokens.Caller{ID: tokens.OwnerID, Owner: true}
	poolAgent = &tokens.Caller{ID: "agent"}
)

func openWithPools(t *testing.T, dir string) *Manager {
	t.Helper()
	source, err := settings.Open(filepath.Join(dir, "config.toml"))
	require.NoError(t, err)
	log := slog.New(slog.DiscardHandler)
	// The image store is a file, so nothing can be built either.
	launcher := machine.NewLauncher(machine.Options{Backends: []hypervisor.Backend{idleBackend{}}, Images: image.NewStore(os.Args[0])})
	templates, err := warm.Open(warm.Options{Dir: filepath.Join(dir, "templates"), Launcher: launcher, Settings: source, Log: log})
	require.NoError(t, err)
	m, err := Open(t.Context(), Options{
		Dir: filepath.Join(dir, "sandboxes"), Launcher: launcher, Settings: source, Events: events.NewBus(func() int { return 1 }), Log: log,
		Templates: templates, Pools: filepath.Join(dir, "pools.json"),
	})
	require.NoError(t, err)
	t.Cleanup(m.Close)
	return m
}

func TestAPoolIsCheckedAndStored(t *testing.T) {
	dir := t.TempDir()
	m := openWithPools(t, dir)
	for words, req := range map[string]client.PoolRequest{
		"size must be at least 0": {Size: -1},
		"max must be at least 2":  {Size: 2, Max: 1},
		"limits.pool_size":        {Size: 1, Max: 65},
		"one name":                {Sandbox: client.CreateRequest{Name: "x"}},
		"not from a pool":         {Sandbox: client.CreateRequest{Pool: "p"}},
		"no profile named":        {Sandbox: client.CreateRequest{Profile: "none"}},
		"MiB of memory":           {Sandbox: client.CreateRequest{MemoryMB: 1 << 30}},
	} {
		_, err := m.SetPool(t.Context(), poolOwner, "p", req)
		require.ErrorContains(t, err, words)
	}
	_, err := m.SetPool(t.Context(), poolOwner, "../p", client.PoolRequest{})
	require.ErrorContains(t, err, "cannot be named")
	_, err = m.SetPool(t.Context(), poolOwner, " Tests ", client.PoolRequest{Size: 2})
	require.NoError(t, err)
	m.Close()

	path := filepath.Join(dir, "pools.json")
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	require.JSONEq(t, `{"version":1,"pools":{"tests":{"size":2,"max":2,"sandbox":{"profile":"ask"}}}}`, string(stored))
	m = openWithPools(t, dir)
	p, err := m.Pool(poolOwner, "TESTS")
	require.NoError(t, err)
	require.Equal(t, []int{2, 2, 2, 0}, []int{p.Size, p.Max, p.Wanted, p.Ready})
	m.Close()

	// A file that cannot be read is reported, and never written over.
	require.NoError(t, os.WriteFile(path, []byte(`{"version":2}`), 0o600))
	m = openWithPools(t, dir)
	require.Len(t, m.List(poolOwner, nil).Warnings, 1)
	_, err = m.SetPool(t.Context(), poolOwner, "p", client.PoolRequest{})
	require.ErrorContains(t, err, "newer version")
}

func TestAnAgentGetsNoMoreThanAPoolOffers(t *testing.T) {
	m := openWithPools(t, t.TempDir())
	folders := []client.Folder{{Path: filepath.Join(t.TempDir(), "taxes")}}
	_, closedErr := m.SetPool(t.Context(), poolOwner, "closed", client.PoolRequest{})
	_, openErr := m.SetPool(t.Context(), poolOwner, "open", client.PoolRequest{Sandbox: client.CreateRequest{Agents: true, Profile: "web", Folders: folders}})
	require.NoError(t, errors.Join(closedErr, openErr))
	seen := m.Pools(poolAgent).Pools
	require.Len(t, seen, 1)
	require.Equal(t, "taxes", seen[0].Sandbox.Folders[0].Path)

	describe := func(caller *tokens.Caller, req client.CreateRequest) (record, error) {
		rec, _, err := m.describe(t.Context(), Order{Caller: caller, Request: req}, m.settings.Latest())
		return rec, err
	}
	for code, requests := range map[fault.Code][]client.CreateRequest{
		fault.NotFound: {{Pool: "closed"}, {Pool: "none"}},
		fault.Invalid:  {{Pool: "open", CPUs: 3}, {Pool: "open", Cold: true}, {Pool: "open", Name: "a b"}},
		fault.Forbidden: {
			{Pool: "open", Profile: "ask"}, {Pool: "open", Network: &client.Network{}}, {Pool: "open", Secrets: []string{}},
			{Pool: "open", Folders: folders}, {Pool: "open", Record: true}, {Pool: "open", Agents: true},
		},
	} {
		for _, req := range requests {
			_, err := describe(poolAgent, req)
			require.True(t, fault.Is(err, code), "%+v: got %v, want %s", req, err, code)
		}
	}
	rec, err := describe(poolAgent, client.CreateRequest{Pool: "open", CPUs: 2})
	require.NoError(t, err)
	require.Equal(t, []any{"agent", false, "web", folders}, []any{rec.Maker, rec.Agents, rec.Grants.Profile, rec.Grants.Folders})
	rec, err = describe(poolOwner, client.CreateRequest{Pool: "open", Profile: "offline"})
	require.NoError(t, err)
	require.Equal(t, []any{true, "offline", 0}, []any{rec.Agents, rec.Grants.Profile, len(rec.Grants.Folders)})
}

func TestASmallHostKeepsNoSpare(t *testing.T) {
	for memory, want := range map[uint64]bool{8 << 30: false, 8<<30 + 1: true} {
		m := openWithPools(t, t.TempDir())
		m.stock.hostMemory = func() uint64 { return memory }
		m.newSandbox(record{}, client.Ready).prepareNext(machine.Config{}, &opening{})
		require.Equal(t, want, m.stock.spare != nil, memory)
	}
}
