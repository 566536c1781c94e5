package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Group is a control group, which holds a process and all that it ever starts.
type Group string

// The fixed groups. The agent and the display stand outside "work", so neither
// a fork bomb nor a full memory in there stops them.
const (
	top           = "/sys/fs/cgroup"
	Display Group = top + "/display"
	work    Group = top + "/work"
	Desktop Group = work + "/desktop"
	jobs    Group = work + "/jobs"
	// agentJobs holds the jobs that are not the owner's.
	agentJobs Group = jobs + "/agents"
)

// Limits on processes and threads.
const (
	maxDesktopTasks = 2048
	maxJobsTasks    = 2048
	maxJobTasks     = 1024
	// reservedMemory is kept from "work" for the kernel, the agent and the display.
	reservedMemory = 160 << 20
)

func makeGroups() error {
	var system unix.Sysinfo_t
	if err := unix.Sysinfo(&system); err != nil {
		return err
	}
	memory := system.Totalram * uint64(system.Unit)
	const controllers = "cgroup.subtree_control"
	return errors.Join(
		Group(top).set(controllers, "+cpu +memory +pids"),
		Display.create("cpu.weight", 400),
		work.create("memory.max", max(memory, 2*reservedMemory)-reservedMemory),
		work.set(controllers, "+cpu +pids"),
		Desktop.create("pids.max", maxDesktopTasks),
		jobs.create("pids.max", maxJobsTasks),
		jobs.set(controllers, "+cpu +pids"),
		agentJobs.create(controllers, "+cpu +pids"),
	)
}

func (g Group) create(file string, value any) error {
	if err := os.Mkdir(string(g), 0o755); err != nil {
		return err
	}
	return g.set(file, value)
}

func (g Group) set(file string, value any) error {
	return os.WriteFile(filepath.Join(string(g), file), fmt.Append(nil, value), 0)
}

// Kill ends every process in the group.
func (g Group) Kill() { _ = g.set("cgroup.kill", 1) }

// has reports whether one of the group's files holds a line.
func (g Group) has(file, line string) bool {
	data, _ := os.ReadFile(filepath.Join(string(g), file))
	return strings.Contains("\n"+string(data), "\n"+line+"\n")
}

func (g Group) populated() bool { return g.has("cgroup.events", "populated 1") }

// CPUTime is how long the group's processes have run in all.
func (g Group) CPUTime() time.Duration {
	var microseconds int64
	data, _ := os.ReadFile(filepath.Join(string(g), "cpu.stat"))
	_, _ = fmt.Sscanf(string(data), "usage_usec %d", &microseconds) // A group that is gone uses none.
	return time.Duration(microseconds) * time.Microsecond
}

// hitTaskLimit reports whether the group was ever refused a process.
func (g Group) hitTaskLimit() bool { return !g.has("pids.events", "max 0") }

// remove reports whether the group was empty, and is gone.
func (g Group) remove() bool { return unix.Rmdir(string(g)) == nil }

func (g Group) createJob() error { return g.create("pids.max", maxJobTasks) }

func (g Group) freeze(frozen bool) error {
	return g.set("cgroup.freeze", map[bool]int{false: 0, true: 1}[frozen])
}

func (g Group) awaitFrozen(ctx context.Context) {
	for !g.has("cgroup.events", "frozen 1") && ctx.Err() == nil {
		time.Sleep(2 * time.Millisecond)
	}
}
