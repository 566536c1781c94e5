//go:build guest

// Package viewer tests the viewer in a real Chromium, against a real guest.
package viewer

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/rig"
)

// patience allows for an emulated guest and two browsers on a busy machine.
const patience = 90 * time.Second

var (
	daemon     *rig.Rig
	everyGrant = client.ViewerLinkRequest{Clipboard: true, Files: true, Terminal: true}
)

func TestMain(m *testing.M) {
	var err error
	if daemon, err = rig.Launch(rig.Options{Warm: true}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	var stopBrowser context.CancelFunc
	chromium, stopBrowser = newChromium()
	code := m.Run()
	stopBrowser()
	if err := daemon.Close(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

var bootShared = sync.OnceValues(func() (*client.Sandbox, error) {
	return daemon.Boot(client.CreateRequest{Name: "dinner-booking"})
})

// shared is the ID of the sandbox that most tests use.
func shared(t *testing.T) string {
	t.Helper()
	sandbox, err := bootShared()
	require.NoError(t, err)
	return sandbox.ID
}

func newLink(t *testing.T, maker *client.Client, ref string, req client.ViewerLinkRequest) *client.ViewerLink {
	t.Helper()
	link, err := maker.ViewerLink(t.Context(), ref, req)
	require.NoError(t, err)
	return link
}

// view opens the shared sandbox, and waits for its desktop.
func view(t *testing.T, req client.ViewerLinkRequest) *tab {
	t.Helper()
	page := openTab(t, newLink(t, daemon.Agent, shared(t), req).URL)
	page.awaitDesktop()
	return page
}

func act(t *testing.T, actions ...client.Action) {
	t.Helper()
	response, err := daemon.Agent.Act(t.Context(), shared(t), client.ActionsRequest{Actions: actions})
	require.NoError(t, err)
	require.NoError(t, response.Err())
}

// await waits until read gives want.
func await[T comparable](t *testing.T, want T, read func() T) {
	t.Helper()
	rig.Eventually(t, patience, func() error {
		if got := read(); got != want {
			return fmt.Errorf("got %#v, want %#v", got, want)
		}
		return nil
	})
}

// awaitOutput waits until a command in the shared sandbox prints want.
func awaitOutput(t *testing.T, want, command string) {
	t.Helper()
	await(t, want, func() string { return daemon.Run(t, shared(t), command+" || true") })
}
