// Package inprocess runs a daemon inside a test, for a back end whose stand-in
// cannot be linked into belljar.
package inprocess

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belljar/app/client"
	"belljar/app/daemon"
	"belljar/hypervisor"
)

// Serve runs a daemon until the test ends, and returns its owner's client.
func Serve(t *testing.T, agent string, backends ...hypervisor.Backend) *client.Client {
	home, ready, ended := t.TempDir(), make(chan string, 1), make(chan error, 1)
	go func() {
		ended <- daemon.Run(t.Context(), daemon.Options{Home: home, Listen: ":0", Backends: backends, GuestAgent: agent, Ready: func(url string) { ready <- url }})
	}()
	select {
	case err := <-ended:
		t.Fatal(err)
		return nil
	case url := <-ready:
		t.Cleanup(func() {
			if err := <-ended; err != nil || t.Failed() {
				log, _ := os.ReadFile(filepath.Join(home, "logs", "belljar.log"))
				t.Errorf("%v\n%s", err, log)
			}
		})
		token, err := os.ReadFile(filepath.Join(home, "owner.token"))
		if err != nil {
			t.Fatal(err)
		}
		return client.New(url, strings.TrimSpace(string(token)))
	}
}
