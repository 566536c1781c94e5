//go:build guest && linux

package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/e2e/rig"
)

func TestKillingTheDaemonAtEveryPhase(t *testing.T) {
	r, ctx := rig.Start(t, rig.Options{Config: "capacity.memory_mb = 1536"}), t.Context()
	must(r.Agent.CreateAsync(ctx, small("suspended")))(t)
	ready := must(r.Boot(persistent("ready")))(t)
	check(t, r.Agent.WriteFile(ctx, "ready", "~/work.txt", strings.NewReader("kept")))
	await(t, r.Agent, "suspended", inPhase(client.Ready))
	must(r.Agent.Suspend(ctx, "suspended"))(t)
	must(r.Agent.CreateAsync(ctx, small("starting")))(t)
	starting := must(r.Agent.CreateAsync(ctx, persistent("first-boot")))(t)
	queued := small("provisioning")
	queued.QueueS = 600
	must(r.Agent.CreateAsync(ctx, queued))(t)
	rig.Eventually(t, patience, func() error {
		if pids := machines(r.Home); len(pids) != 3 { // The suspended one has none.
			return fmt.Errorf("the machines are %v", pids)
		}
		return nil
	})

	r.Kill()
	awaitNoMachines(t, r.Home)
	r.Restart(t)
	list := must(r.Agent.List(ctx))(t)
	if want := slices.Sorted(slices.Values([]string{ready.ID, starting.ID})); !slices.Equal(folders(t, r.Home), want) || len(list.Sandboxes) != 2 {
		t.Errorf("the folders are %v, and the list is %+v", folders(t, r.Home), list)
	}
	for _, s := range list.Sandboxes {
		if s.Phase != client.Stopped || !strings.Contains(s.StopReason, "ended unexpectedly") {
			t.Errorf("got %+v", s)
		}
	}
	other := background(func(ctx context.Context) error { return errorOf(r.Agent.Resume(ctx, "first-boot")) })
	must(r.Agent.Resume(ctx, "ready"))(t)
	check(t, other())
	r.Run(t, "ready", "grep -x kept ~/work.txt")
}

func TestKillingTheDaemonDuringADelete(t *testing.T) {
	r, ctx := rig.Start(t, rig.Options{}), t.Context()
	for range 5 {
		id := must(r.Agent.CreateAsync(ctx, persistent("again")))(t).ID
		rig.Eventually(t, patience, func() error {
			if machines(r.Home) == nil {
				return errors.New("no machine runs")
			}
			return nil
		})
		deleting := background(func(ctx context.Context) error { return r.Agent.Delete(ctx, id) })
		// The record goes first, and the machine and its disk some milliseconds later.
		record, deadline := filepath.Join(folder(r.Home, id), "sandbox.json"), time.Now().Add(patience)
		for errorOf(os.Stat(record)) == nil && time.Now().Before(deadline) {
			runtime.Gosched()
		}
		r.Kill()
		t.Logf("the delete got %v, and left %v", deleting(), folders(t, r.Home))
		awaitNoMachines(t, r.Home)
		r.Restart(t)
		nothingLeft(t, r.Home)
	}
	r.Run(t, r.Sandbox(t, persistent("again")).ID, "true")
}

func TestAForceStoppedSandboxGetsItsDesktopAndChromiumBack(t *testing.T) {
	r, ctx := rig.Start(t, rig.Options{}), t.Context()
	id := r.Sandbox(t, client.CreateRequest{Persistent: new(true), DiskGB: 2}).ID
	check(t, r.Agent.WriteFile(ctx, id, "~/page.html", strings.NewReader("<title>Still here</title>")))
	openPage := func() {
		must(r.Agent.Act(ctx, id, client.ActionsRequest{Actions: []client.Action{{Type: "open", Target: "file:///home/user/page.html"}}}))(t)
		rig.Eventually(t, patience, func() error {
			windows := must(r.Agent.Windows(ctx, id))(t).Windows
			if len(windows) != 1 || !strings.Contains(windows[0].Title, "Still here") {
				return fmt.Errorf("the windows are %+v", windows)
			}
			return nil
		})
	}
	openPage()
	r.Run(t, id, "sync; test -L ~/.config/chromium/SingletonLock")
	killMachine(t, r, id)
	await(t, r.Agent, id, inPhase(client.Stopped))
	must(r.Agent.Resume(ctx, id))(t)
	openPage()
}
