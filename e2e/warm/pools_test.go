//go:build guest && linux

package warm

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/settings"
	"belljar/e2e/rig"
)

func TestAPool(t *testing.T) {
	r := rig.Start(t, rig.Options{Warm: true})
	ctx, take := t.Context(), client.CreateRequest{Pool: " Tests"}
	awaitReady := func(n int) {
		t.Helper()
		await(t, "the pool", func() bool {
			pool, err := r.Owner.Pool(ctx, "tests")
			require.NoError(t, err)
			return pool.Ready == n && pool.Wanted == n
		})
	}
	belljar := func(args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(ctx, r.Program, args...)
		cmd.Env = r.Env
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return string(out)
	}
	belljar("profile", "set", "work", "--allow", "a.test")
	belljar("pool", "set", "tests", "--size", "1", "--max", "3", "--profile", "work", "--agents", "-e", "A=pool", "-e", "B=pool", "--idle", "1h")
	awaitReady(1)
	require.Contains(t, belljar("pool", "ls"), "1 of 1")
	list, err := r.Owner.List(ctx)
	require.NoError(t, err)
	require.Empty(t, list.Sandboxes)

	// Grants are those of the moment of the claim, and what an agent takes is its own.
	belljar("profile", "set", "work", "--remove", "a.test", "--allow", "b.test")
	first := create(t, r.Agent, client.CreateRequest{Pool: "tests", Name: "first", Env: map[string]string{"B": "mine"}}, client.StartedPool)
	require.Equal(t, []any{"first", "work", []string{"b.test"}, false, 3600}, []any{first.Name, first.Profile, first.Network.Allow, first.Agents, first.IdleS})

	// An empty pool falls back to the template, and grows.
	second := create(t, r.Agent, take, client.StartedWarm)
	require.Equal(t, "work", second.Profile)
	require.Equal(t, "pool mine\n", r.Run(t, first.ID, "touch ~/mark; echo $A $B"))
	require.Equal(t, []string{"chrome://newtab - Chromium"}, titles(t, r, first.ID))
	require.NoError(t, r.Agent.Delete(ctx, first.ID))
	require.NoError(t, r.Agent.Delete(ctx, second.ID))
	awaitReady(2)
	require.Contains(t, belljar("run", "--pool", "tests", "--", "test -e ~/mark || echo unused $A"), "unused pool")
	awaitReady(3)

	r.Set(t, settings.PoolIdleS.Key, 1)
	awaitReady(1)
	await(t, "the others' files to go", func() bool { return machines(r.Home) == 1 })

	r.Kill()
	r.Restart(t)
	awaitReady(1)
	require.Equal(t, 1, machines(r.Home))

	// It makes way for a sandbox that needs the room.
	r.Set(t, settings.CapacityMemoryMB.Key, 100)
	await(t, "the pool to give way", func() bool {
		pool, err := r.Owner.Pool(ctx, "tests")
		return err == nil && pool.Ready == 0 && pool.Problem != ""
	})
	belljar("pool", "rm", "tests")
	require.Zero(t, machines(r.Home))
	_, err = r.Agent.Create(ctx, take)
	refused(t, err, client.CodeNotFound)
}
