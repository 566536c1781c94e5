//go:build guest && unix

// Package cli_test drives the real belljar program against a real guest.
package cli_test

import (
	"log"
	"os"
	"testing"

	"belljar/e2e/rig"
)

var (
	daemon *rig.Rig
	// box is the `belljar up` that made the sandbox which the tests share.
	box *process
)

func TestMain(m *testing.M) {
	var err error
	if daemon, err = rig.Launch(rig.Options{}); err != nil {
		log.Fatal(err)
	}
	status := m.Run()
	if err := daemon.Close(); err != nil {
		log.Fatal(err)
	}
	os.Exit(status)
}

// useBox makes sure of the shared sandbox. Between tests it is the only one, so
// its name may be left out.
func useBox(t *testing.T) *process {
	t.Helper()
	if box == nil {
		box = belljar(t, "up", "box", "--persistent", "--memory-mb", "1024").exits(0)
	}
	return box
}
