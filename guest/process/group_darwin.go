package process

import (
	"context"
	"os/exec"

	"belljar/guest/lineage"
)

// Group is a command and what it has started, as far as their lineage shows.
type Group string

const (
	jobs Group = "jobs"
	// agentJobs holds the jobs that are not the owner's.
	agentJobs = jobs + "/agents"
	// maxJobTasks is never reached: macOS caps the user's processes, not a job's.
	maxJobTasks = 0
)

var tracker = lineage.Tracker{Table: lineage.Table}

// Start starts cmd, which leads a new session, inside the group.
func (g Group) Start(cmd *exec.Cmd) error {
	err := start(cmd)
	if err == nil {
		tracker.Add(string(g), cmd.Process.Pid)
	}
	return err
}

// Kill ends every process in the group.
func (g Group) Kill() { tracker.Kill(string(g)) }

func (g Group) populated() bool {
	members, _ := tracker.Members(string(g))
	return len(members) > 0
}

// remove reports whether the group was empty.
func (g Group) remove() bool { return !g.populated() }

func (g Group) freeze(frozen bool) error {
	if !frozen {
		return tracker.Continue(string(g))
	}
	err := tracker.Stop(string(g))
	if err != nil {
		_ = tracker.Continue(string(g)) // No thaw follows a freeze that failed.
	}
	return err
}

func (Group) hitTaskLimit() bool          { return false }
func (Group) createJob() error            { return nil }
func (Group) awaitFrozen(context.Context) {}
