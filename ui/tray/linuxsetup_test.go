//go:build linux

package tray

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

func TestLinuxIsMendedThroughOnePasswordQuestion(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	program := func(name, script string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	}
	host := linuxHost{user: "a b; c", kvm: kvmRefused}
	state := func(apply bool) string {
		status, err := host.setUp(t.Context(), apply)
		require.NoError(t, err)
		return status.State
	}
	log := filepath.Join(dir, "log")
	for _, name := range []string{"apt-get", "usermod"} {
		program(name, `printf '%s|' "$@" >>`+log)
	}
	require.Equal(t, client.SetupReady, state(false), "nothing can be done without pkexec")

	program("pkexec", "exit 126")
	require.Equal(t, client.SetupNeeded, state(false))
	require.Equal(t, client.SetupDeclined, state(true))
	program("pkexec", "echo No network.; exit 100")
	_, err := host.setUp(t.Context(), true)
	require.ErrorContains(t, err, "No network.")

	program("pkexec", `exec "$@"`)
	require.Equal(t, client.SetupWaiting, state(true))
	ran, err := os.ReadFile(log)
	require.NoError(t, err)
	require.Equal(t, "install|-y|"+qemuFor[runtime.GOARCH].debianPackage+"|-aG|kvm|a b; c|", string(ran))

	program(qemuFor[runtime.GOARCH].program, "")
	host.kvm = kvmSettled
	require.Equal(t, client.SetupReady, state(false))
}
