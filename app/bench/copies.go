package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"belljar/app/client"
	"belljar/app/pause"
)

const (
	checkpointRounds = 3
	forkRounds       = 3
	forks            = 10
	// forkSettles is how long a fork is left alone before it counts as idle.
	forkSettles = 10 * time.Second
)

// measureCopies checkpoints a sandbox that started warm, and forks that.
func measureCopies(ctx context.Context, l *lab, coldMS float64) ([]Result, error) {
	l.say("Timing checkpoints", 70)
	if _, err := l.begin(ctx, client.StartedWarm, client.CreateRequest{}); err != nil {
		return nil, err
	}
	var checkpoint *client.Checkpoint
	var paused []float64
	for range checkpointRounds {
		var err error
		if checkpoint, err = l.CreateCheckpoint(ctx, l.id, client.CheckpointRequest{}); err != nil {
			return nil, err
		}
		paused = append(paused, checkpoint.PausedMS)
	}
	used, err := l.run(ctx, `awk '/^MemTotal:/ {all = $2} /^MemFree:/ {print all - $2}' /proc/meminfo`)
	var usedKiB float64
	if _, scanErr := fmt.Sscan(used, &usedKiB); err != nil || scanErr != nil {
		return nil, cmp.Or(err, scanErr)
	}
	if err := l.Delete(ctx, l.id); err != nil {
		return nil, err
	}

	l.say("Timing forks", 78)
	var first, tenth []float64
	for range forkRounds {
		times, err := l.timeForks(ctx, checkpoint.ID)
		if err != nil {
			return nil, err
		}
		first, tenth = append(first, times[0]), append(tenth, times[forks-1])
	}
	l.say("Watching an idle fork", 90)
	idle, err := l.watchFork(ctx, checkpoint.ID)
	diskMB, usedMB := float64(checkpoint.Bytes)/1e6, usedKiB*1024/1e6
	return slices.Concat([]Result{faster("tenth_fork_vs_first", median(tenth), median(first), within)}, idle, []Result{
		faster("checkpoint_pause_vs_cold", median(paused), coldMS, 10),
		compare("checkpoint_disk_vs_memory_in_use", "MB", diskMB, usedMB, usedMB/diskMB, within),
	}), err
}

// timeForks makes one fork after another while the earlier ones run, and then deletes them.
func (l *lab) timeForks(ctx context.Context, checkpoint string) (times []float64, err error) {
	var ids []string
	for range forks {
		began, err := l.begin(ctx, "", client.CreateRequest{From: checkpoint})
		if err != nil {
			return nil, err
		}
		times, ids = append(times, millisecondsSince(began)), append(ids, l.id)
	}
	for _, id := range ids {
		err = cmp.Or(err, l.Delete(ctx, id))
	}
	return times, err
}

// watchFork measures the hypervisor's process of a fork that was used once.
func (l *lab) watchFork(ctx context.Context, checkpoint string) ([]Result, error) {
	if _, err := l.begin(ctx, "", client.CreateRequest{From: checkpoint}); err != nil {
		return nil, err
	}
	vm, err := l.hypervisorProcess(ctx)
	if err := cmp.Or(err, pause.For(ctx, forkSettles)); err != nil {
		return nil, err
	}
	before, err := vm.TimesWithContext(ctx)
	if err := cmp.Or(err, pause.For(ctx, idlePeriod)); err != nil {
		return nil, err
	}
	after, cpuErr := vm.TimesWithContext(ctx)
	private, err := privateMB(vm.Pid)
	if err := cmp.Or(cpuErr, err); err != nil {
		return nil, err
	}
	busy := after.User + after.System - before.User - before.System
	return []Result{
		under("idle_fork_memory", "MB", private, 120),
		under("idle_fork_cpu", "% of a core", 100*busy/idlePeriod.Seconds(), 2),
	}, l.Delete(ctx, l.id)
}

func (l *lab) hypervisorProcess(ctx context.Context) (*process.Process, error) {
	children, err := l.daemon.ChildrenWithContext(ctx)
	for _, child := range children {
		if line, _ := child.CmdlineWithContext(ctx); strings.Contains(line, l.id) {
			return child, nil
		}
	}
	return nil, errors.Join(errors.New("the sandbox's process was not found"), err)
}

// privateMB is the resident memory that no file holds. Only Linux hosts fork.
func privateMB(pid int32) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	var kib float64
	_, err = fmt.Sscan(rest, &kib)
	return kib * 1024 / 1e6, err
}
