// Package process starts programs in a guest: as the desktop user, each in a
// group that bounds it and can end it whole.
package process

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"

	"belljar/guest/wire"
)

// Runner starts processes.
type Runner struct {
	owners, agents freezer

	mu         sync.Mutex
	env        map[string]string
	jobCount   int
	lingering  []Group // of jobs that ended and left something running
	background []*background
}

// Command prepares a process with the sandbox's variables.
func (r *Runner) Command(req wire.Exec) (*exec.Cmd, error) {
	r.mu.Lock()
	env := r.env
	r.mu.Unlock()
	return command(req, env)
}

// newJobGroup makes the group for one command, and clears away those that have emptied.
func (r *Runner) newJobGroup(parent Group) (Group, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lingering = slices.DeleteFunc(r.lingering, Group.remove)
	r.jobCount++
	g := Group(fmt.Sprintf("%s/%d", parent, r.jobCount))
	return g, g.createJob()
}

// retire removes a job's group, now or once it is empty.
func (r *Runner) retire(g Group) {
	if !g.remove() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.lingering = append(r.lingering, g)
	}
}

// exitCode follows the shell in giving 128 plus the number of a fatal signal.
func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
