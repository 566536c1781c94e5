package saving

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

// operation is done to "box", which holds "second" and has the checkpoint "base" of "first".
type operation struct {
	suspended bool
	do        func(*site) error
}

var operations = map[string]operation{
	"checkpoint":       {do: takeAnother},
	"saved checkpoint": {suspended: true, do: takeAnother},
	"suspend":          {do: func(s *site) error { return errorOf(s.agent.Suspend(s.ctx, "box")) }},
	"resume":           {suspended: true, do: func(s *site) error { return errorOf(s.agent.Resume(s.ctx, "box")) }},
	"rollback":         {do: rollBack},
	"saved rollback":   {suspended: true, do: rollBack},
	"fork":             {do: func(s *site) error { return forkFrom(s, "base") }},
	"live fork":        {do: func(s *site) error { return forkFrom(s, "box") }},
}

func takeAnother(s *site) error {
	return errorOf(s.agent.CreateCheckpoint(s.ctx, "box", client.CheckpointRequest{Name: "another"}))
}

func rollBack(s *site) error { return errorOf(s.agent.Rollback(s.ctx, "box", "base")) }

func forkFrom(s *site, from string) error {
	return errorOf(s.agent.Create(s.ctx, client.CreateRequest{Name: "copy", From: from, Persistent: new(true)}))
}

// sweep tries each operation with a fault at its first step, its second and so on,
// until strike reports that the operation got through without meeting it.
func sweep(t *testing.T, open func(*testing.T) *site, strike func(s *site, n int, do func() error) (struck bool)) {
	for name, op := range operations {
		t.Run(name, func(t *testing.T) {
			s := open(t)
			s.box(client.CreateRequest{Persistent: new(true)})
			s.checkpoint(s.agent, "box", "base")
			n := 0
			for struck := true; struck; {
				if s.exec("box", "second"); op.suspended {
					must(s.agent.Suspend(s.ctx, "box"))(s)
				}
				n++
				struck = strike(s, n, func() error { return op.do(s) })
				s.isWhole(name, n)
			}
			require.Greater(t, n, 1)
			t.Log(n-1, "steps")
		})
	}
}

// isWhole checks that all is as before the operation or as after it, and tidies up.
func (s *site) isWhole(operation string, step int) {
	allowed := []string{"second second", "none second"}
	if operation == "rollback" || operation == "saved rollback" {
		allowed = append(allowed, "first first", "none first")
	}
	before := s.get("box")
	must(s.agent.Resume(s.ctx, "box"))(s)
	words := s.words("box")
	require.Contains(s, allowed, words, "step %d", step)
	require.Equal(s, before.Phase == client.Stopped && !before.Saved, words[:4] == "none", "memory went without a word at step %d", step)

	if _, err := s.agent.Resume(s.ctx, "copy"); !client.IsCode(err, client.CodeNotFound) {
		word := map[string]string{"fork": "first", "live fork": "second"}[operation]
		require.Contains(s, []string{word + " " + word, "none " + word}, s.words("copy"), "step %d", step)
		require.NoError(s, s.agent.Delete(s.ctx, "copy"))
	}
	for _, name := range s.listed(s.owner) {
		copied := s.fork(s.agent, name)
		require.Equal(s, map[string]string{"base": "first first", "another": "second second"}[name], s.words(copied.ID), "step %d", step)
		require.NoError(s, s.agent.Delete(s.ctx, copied.ID))
	}
	_ = s.agent.DeleteCheckpoint(s.ctx, "another") // It need not be there.
	require.Equal(s, []string{"base"}, s.listed(s.owner))
	require.Len(s, s.glob("checkpoints/cp_*"), 1, "step %d", step)
	require.Len(s, s.glob("sandboxes/*"), 1, "step %d", step)
	require.Empty(s, s.glob("sandboxes/*/memory"), "step %d", step)
	require.Empty(s, must(s.owner.List(s.ctx))(s).Warnings)
}

func (s *site) withFault(kind string, n int, do func() error) (struck bool, err error) {
	s.put(faultFile, fmt.Sprint(kind, " ", n))
	err = do()
	return os.Remove(filepath.Join(s.home.Dir(), faultFile)) != nil, err
}

func TestAKillAtEachStep(t *testing.T) {
	sweep(t, newSite, func(s *site, n int, do func() error) bool {
		struck, err := s.withFault("kill", n, do)
		if !struck {
			require.NoError(s, err)
		}
		s.crash() // Also after the last step.
		return struck
	})
}

func TestAFullDiskAtEachOfTheMachinesSteps(t *testing.T) {
	sweep(t, newSite, func(s *site, n int, do func() error) bool {
		struck, err := s.withFault("full", n, do)
		if err != nil && !client.IsCode(err, client.CodeGuestFailed) { // The machine may fail to start.
			s.refused(err, client.CodeNoCapacity, "disk is full")
		}
		return struck
	})
}

// A volume with room for only so many more files is full at each of the daemon's own writes in turn.
func TestAFullDiskAtEachNewFile(t *testing.T) {
	const plenty = 10_000
	limit := func(s *site, files uint64) {
		require.NoError(s, syscall.Mount("tmpfs", s.home.Dir(), "tmpfs", syscall.MS_REMOUNT, fmt.Sprint("nr_inodes=", files)))
	}
	sweep(t, func(t *testing.T) *site {
		dir := t.TempDir()
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=64m,nr_inodes=", plenty)); err != nil {
			t.Skipf("a small volume cannot be mounted: %v", err)
		}
		t.Cleanup(func() { require.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
		return siteIn(t, dir)
	}, func(s *site, n int, do func() error) bool {
		s.await("a limit that the timeline's writes have not overtaken", func() bool {
			var volume syscall.Statfs_t
			return syscall.Statfs(s.home.Dir(), &volume) == nil &&
				syscall.Mount("tmpfs", s.home.Dir(), "tmpfs", syscall.MS_REMOUNT, fmt.Sprint("nr_inodes=", volume.Files-volume.Ffree+uint64(n-1))) == nil
		})
		err := do()
		limit(s, plenty)
		if err != nil {
			s.refused(err, client.CodeNoCapacity, "disk is full")
		}
		return err != nil || s.get("box").Notice != ""
	})
}

func TestOperationsAtOnce(t *testing.T) {
	s := newSite(t)
	s.box(client.CreateRequest{Persistent: new(true)})
	s.checkpoint(s.agent, "box", "base")
	calls := []func(*site) error{
		func(s *site) error { return errorOf(s.agent.Restart(s.ctx, "box")) },
		func(s *site) error { return s.agent.Delete(s.ctx, "copy") },
		func(s *site) error { return s.agent.DeleteCheckpoint(s.ctx, "another") },
		func(s *site) error { return forkFrom(s, "another") },
		func(s *site) error { return errorOf(s.owner.SetNetwork(s.ctx, "box", client.Network{})) },
		func(s *site) error {
			return errorOf(s.agent.Exec(s.ctx, "box", client.ExecRequest{Command: fmt.Sprint(time.Now().UnixNano())}))
		},
	}
	for _, name := range slices.Sorted(maps.Keys(operations)) {
		calls = append(calls, operations[name].do)
	}
	var callers sync.WaitGroup
	for seed := range uint64(6) {
		callers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 60 {
				err := calls[random.IntN(len(calls))](s)
				if e, ok := errors.AsType[*client.Error](err); err != nil && (!ok || e.Status != 404 && e.Status != 409) {
					t.Errorf("got %#v", err)
				}
			}
		})
	}
	callers.Wait()
	s.quitAndStart()
	for _, v := range must(s.owner.List(s.ctx))(s).Sandboxes {
		require.Empty(t, must(s.agent.Resume(s.ctx, v.ID))(s).Notice)
		require.NotContains(t, s.words(v.ID), "WRECKED")
	}
	require.Len(t, s.glob("checkpoints/cp_*"), len(s.listed(s.owner)))
}

func TestARollbackThatIsCutBetweenItsRenamesIsTakenBack(t *testing.T) {
	s := newSite(t)
	dir := filepath.Join(s.home.Sandboxes(), s.box(client.CreateRequest{Persistent: new(true)}).ID)
	must(s.agent.Suspend(s.ctx, "box"))(s)
	s.kill()
	require.NoError(t, os.Rename(dir, dir+".past"))
	s.put("sandboxes/"+filepath.Base(dir)+".next/"+diskFile, "older")
	s.start()
	must(s.agent.Resume(s.ctx, "box"))(s)
	require.Equal(t, "first first", s.words("box"))
	require.Equal(t, []string{dir}, s.glob("sandboxes/*"))
}

func TestSuspendPausesAndSaysSoIfItCannotSave(t *testing.T) {
	s := newSite(t)
	s.box(client.CreateRequest{Persistent: new(true)})
	_, _ = s.withFault("full", 3, func() error { return errorOf(s.agent.Suspend(s.ctx, "box")) })
	paused := s.get("box")
	require.True(t, paused.Phase == client.Ready && paused.Suspended && !paused.Saved)
	require.Contains(t, paused.Notice, "disk is full")
	again := must(s.agent.Suspend(s.ctx, "box"))(s)
	require.True(t, again.Saved && again.Notice == "")
	must(s.agent.Resume(s.ctx, "box"))(s)
	require.Equal(t, "first first", s.words("box"))

	s.put(faultFile, "full 3")
	s.quitAndStart()
	stopped := s.get("box")
	require.True(t, stopped.Phase == client.Stopped && !stopped.Failed)
	require.Contains(t, stopped.Notice, "could not be saved")
}

func TestMemoryThatCannotBeRestoredLeavesTheDiskAndANotice(t *testing.T) {
	s := newSite(t)
	s.box(client.CreateRequest{Persistent: new(true)})
	s.checkpoint(s.agent, "box", "base")
	s.quitAndStart()
	s.put(upgradeFile, "")
	for _, started := range []*client.Sandbox{must(s.agent.Resume(s.ctx, "box"))(s), s.fork(s.agent, "base"), must(s.agent.Rollback(s.ctx, "box", "base"))(s)} {
		require.Contains(t, started.Notice, "could not be restored")
		require.Equal(t, "none first", s.words(started.ID))
	}
	require.Empty(t, must(s.agent.Restart(s.ctx, "box"))(s).Notice)
}

func TestOneForkThatFailsStopsNoOther(t *testing.T) {
	s := newSite(t)
	s.box(client.CreateRequest{})
	must(s.owner.Create(s.ctx, client.CreateRequest{Name: "try-2"}))(s)
	var heard []int
	list := must(s.agent.ForkSandbox(s.ctx, "box", client.ForkRequest{Count: 4, Sandbox: &client.CreateRequest{Name: "try"}}, func(f client.Fork) { heard = append(heard, f.Index) }))(s)
	require.ElementsMatch(t, []int{0, 1, 2, 3}, heard)
	s.refused(list.Forks[1].Err(), client.CodeExists, "try-2")
	for _, i := range []int{0, 2, 3} {
		require.Equal(t, "first first", s.words(list.Forks[i].Sandbox.Name))
	}
	require.Empty(t, s.glob("checkpoints/cp_*"))
	require.Len(t, s.glob("sandboxes/*"), 5)
}

func TestCapacityCountsPrivateMemoryAndPressureSuspends(t *testing.T) {
	s := newSite(t)
	s.set("capacity.memory_mb", 4096)
	s.set("guards.suspend_on_alert", true)
	s.box(client.CreateRequest{})
	list := must(s.agent.ForkSandbox(s.ctx, "box", client.ForkRequest{Count: 9}, nil))(s)
	var forks []string
	for _, fork := range list.Forks {
		if fork.Error == nil {
			forks = append(forks, fork.Sandbox.ID)
		} else {
			s.refused(fork.Err(), client.CodeNoCapacity, "memory")
		}
	}
	require.Len(t, forks, 8)

	events := must(s.owner.Events(s.ctx))(s)
	defer events.Close()
	s.put(privateFile, "290") // Seven fit.
	event := must(events.Next())(s)
	for event.Type != client.EventAlert {
		event = must(events.Next())(s)
	}
	require.Equal(t, client.AlertMemoryPressure, event.Alert.Alert)
	victim := s.get(event.Sandbox.ID)
	require.True(t, victim.Saved && !victim.Held && victim.Name != "box")
	s.refused(errorOf(s.agent.Resume(s.ctx, victim.ID)), client.CodeNoCapacity, "memory")
	require.NoError(t, s.agent.Delete(s.ctx, "box"))
	must(s.agent.Resume(s.ctx, victim.ID))(s)
	for _, id := range forks {
		require.Equal(t, "first first", s.words(id))
	}
}
