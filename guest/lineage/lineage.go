//go:build unix

// Package lineage follows what a command has started, where the OS has no control
// groups: the processes of its session, their descendants, and those sessions too.
// It loses a process that has left both its session and its parent between two looks.
package lineage

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// maxRounds bounds the chase of processes that start others while they are being stopped.
const maxRounds = 100

// Process is a line of the process table.
type Process struct{ ID, Parent, Session int }

// Tracker keeps groups of sessions. A group's name is a path, and a group holds those below it.
type Tracker struct {
	// Table lists the processes that have not ended.
	Table func() ([]Process, error)

	mu       sync.Mutex
	sessions map[int]string
}

// Add puts a session in a group.
func (t *Tracker) Add(group string, session int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sessions == nil {
		t.sessions = map[int]string{}
	}
	t.sessions[session] = group
}

// Members lists a group's processes.
func (t *Tracker) Members(group string) (ids []int, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	table, err := t.Table()
	if err != nil {
		return nil, err
	}
	sessionOf, live := map[int]int{}, map[int]bool{}
	for _, p := range table {
		sessionOf[p.ID], live[p.Session] = p.Session, true
	}
	// The number of a session that is over may go to a stranger.
	maps.DeleteFunc(t.sessions, func(session int, _ string) bool { return !live[session] })
	for grown := true; grown; {
		grown = false
		for _, p := range table {
			if inherited := t.sessions[sessionOf[p.Parent]]; inherited != "" && t.sessions[p.Session] == "" {
				t.sessions[p.Session], grown = inherited, true
			}
		}
	}
	for _, p := range table {
		if strings.HasPrefix(t.sessions[p.Session]+"/", group+"/") {
			ids = append(ids, p.ID)
		}
	}
	return ids, nil
}

// Stop halts a group, looking again until it finds nothing new.
func (t *Tracker) Stop(group string) error {
	var stopped []int
	for range maxRounds {
		ids, err := t.Members(group)
		ids = slices.DeleteFunc(ids, func(id int) bool { return slices.Contains(stopped, id) })
		if len(ids) == 0 {
			return err
		}
		signal(ids, syscall.SIGSTOP)
		stopped = append(stopped, ids...)
	}
	return syscall.EAGAIN
}

// Continue lets a group go on.
func (t *Tracker) Continue(group string) error {
	ids, err := t.Members(group)
	signal(ids, syscall.SIGCONT)
	return err
}

// Kill halts a group first, so that no child is orphaned before it has been seen.
func (t *Tracker) Kill(group string) {
	_ = t.Stop(group) // What can be found is killed in any case.
	ids, _ := t.Members(group)
	signal(ids, syscall.SIGKILL)
}

func signal(ids []int, sig syscall.Signal) {
	for _, id := range ids {
		_ = syscall.Kill(id, sig) // It may have ended.
	}
}
