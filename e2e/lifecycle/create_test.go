//go:build guest && linux

package lifecycle

import (
	"context"
	"os/exec"
	"strings"
	"testing"

	"belljar/app/client"
	"belljar/e2e/rig"
)

// These tests need a machine to start, but none waits for a desktop.

func TestOneOfManyCreatesOfANameWins(t *testing.T) {
	r := rig.Start(t, rig.Options{})
	var results []func() error
	for _, name := range []string{"same", "SAME", "Same", " same "} {
		results = append(results, background(func(ctx context.Context) error { return errorOf(r.Agent.CreateAsync(ctx, small(name))) }))
	}
	won := 0
	for _, result := range results {
		if err := result(); err == nil {
			won++
		} else {
			refused(t, err, client.CodeExists, "already")
		}
	}
	if won != 1 || len(folders(t, r.Home)) != 1 {
		t.Errorf("%d won, leaving %v", won, folders(t, r.Home))
	}
	refused(t, errorOf(r.Agent.Exec(t.Context(), "same", client.ExecRequest{Command: "true"})), client.CodeNotReady, "still starting")
	refused(t, errorOf(r.Agent.Suspend(t.Context(), "same")), client.CodeNotReady, "still starting")
}

func TestACreateIsCancelledByADeleteOrByItsClientGoing(t *testing.T) {
	r := rig.Start(t, rig.Options{})
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	deleted := background(func(ctx context.Context) error { return errorOf(r.Agent.Create(ctx, small("deleted"))) })
	background(func(context.Context) error { return errorOf(r.Agent.Create(ctx, small("left"))) })
	background(func(context.Context) error {
		return errorOf(r.Agent.Create(ctx, small("keyed"), client.IdempotencyKey("k")))
	})
	for _, name := range []string{"deleted", "left", "keyed"} {
		rig.Eventually(t, patience, func() error { return errorOf(r.Agent.Get(ctx, name)) })
	}
	first := must(r.Agent.Get(ctx, "keyed"))(t)
	check(t, r.Agent.Delete(ctx, "deleted"))
	refused(t, deleted(), client.CodeCancelled, "deleted")
	leave()
	awaitGone(t, r.Agent, "left")

	ctx = t.Context()
	if again := must(r.Agent.CreateAsync(ctx, small("keyed"), client.IdempotencyKey("k")))(t); again.ID != first.ID {
		t.Errorf("the retry made %s after %s", again.ID, first.ID)
	}
	refused(t, errorOf(r.Agent.CreateAsync(ctx, small("other"), client.IdempotencyKey("k"))), client.CodeConflict, "different request")
	refused(t, errorOf(r.Owner.CreateAsync(ctx, small("keyed"), client.IdempotencyKey("k"))), client.CodeExists, "")
	check(t, r.Agent.Delete(ctx, "keyed"))
	nothingLeft(t, r.Home)
}

func TestCapacityAndQuota(t *testing.T) {
	r, ctx := rig.Start(t, rig.Options{Config: "capacity.memory_mb = 600\nlimits.sandboxes_per_token = 2\n"}), t.Context()
	must(r.Agent.CreateAsync(ctx, small("first")))(t)
	refused(t, errorOf(r.Agent.CreateAsync(ctx, small("second"))), client.CodeNoCapacity, "the others leave 88 MiB")
	second := small("second")
	second.QueueS = 1
	refused(t, errorOf(r.Agent.Create(ctx, second)), client.CodeNoCapacity, "the others leave 88 MiB")
	second.QueueS = 600
	if s := must(r.Agent.CreateAsync(ctx, second))(t); s.Phase != client.Provisioning || !strings.Contains(s.Progress.Step, "Waiting") {
		t.Errorf("got %+v", *s)
	}
	refused(t, errorOf(r.Agent.CreateAsync(ctx, small("third"))), client.CodeNoCapacity, "limits.sandboxes_per_token")
	check(t, r.Agent.Delete(ctx, "first"))
	await(t, r.Agent, "second", inPhase(client.Starting))
	check(t, r.Agent.Delete(ctx, "second"))

	r.Set(t, "capacity.disk_reserve_mb", 1<<30)
	refused(t, errorOf(r.Agent.CreateAsync(ctx, small("third"))), client.CodeNoCapacity, "disk is too full")
	nothingLeft(t, r.Home)
}

func TestSettingsThatRefuseABoot(t *testing.T) {
	r, ctx := rig.Start(t, rig.Options{Config: "accelerator = 'tcg'\nrequire_hardware_isolation = true\n"}), t.Context()
	if _, err := r.Agent.Create(ctx, small("emulated")); err == nil || !strings.Contains(err.Error(), "require_hardware_isolation") {
		t.Errorf("got %v", err)
	}
	nothingLeft(t, r.Home)

	r.Set(t, "require_hardware_isolation", false)
	r.Set(t, "boot_timeout_s", 1)
	must(r.Agent.CreateAsync(ctx, small("slow")))(t)
	if s := await(t, r.Agent, "slow", inPhase(client.Stopped)); !s.Failed || !strings.Contains(s.StopReason, "did not start within 1 second") || machines(r.Home) != nil {
		t.Errorf("got %+v", *s)
	}
}

func TestWithoutQEMUNothingRuns(t *testing.T) {
	r := rig.Start(t, rig.Options{Prepare: func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "PATH="+t.TempDir()) }})
	refused(t, errorOf(r.Agent.CreateAsync(t.Context(), small(""))), client.CodeUnavailable, "install")
	refused(t, errorOf(r.Agent.Create(t.Context(), client.CreateRequest{Runtime: "vz"})), client.CodeInvalidPlacement, "auto, qemu")
	if got := must(r.Agent.Doctor(t.Context()))(t).Runtimes[0]; got.Available || got.Hint == "" {
		t.Errorf("the doctor says %+v", got)
	}
	nothingLeft(t, r.Home)
}
