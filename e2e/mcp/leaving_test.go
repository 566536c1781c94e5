//go:build guest && linux

package mcp

import (
	"image"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/rig"
)

func TestTheSandboxGoesWithItsClient(t *testing.T) {
	r, userHome := rig.Start(t, rig.Options{Config: "[mcp]\ncall_s = 1\nreconnect_s = 1\n"}), t.TempDir()
	belljar(t, r, userHome, "connect", "Gemini CLI", "--profile", "offline")
	stdio, overHTTP := []string{filepath.Join(userHome, ".gemini", "settings.json")}, []string{r.URL + "/mcp", r.AgentToken}
	signal := func(s syscall.Signal) func(*testing.T, *agent) {
		return func(t *testing.T, a *agent) { require.NoError(t, syscall.Kill(a.PID, s)) }
	}
	leave := func(t *testing.T, a *agent) { a.leave(t) }
	crash := func(t *testing.T, a *agent) { require.NoError(t, a.node.Process.Kill()) }
	for _, c := range []struct {
		name, profile string
		start         []string
		goAway        func(*testing.T, *agent)
	}{
		{"end of input", "offline", stdio, leave},
		{"SIGTERM", "offline", stdio, signal(syscall.SIGTERM)},
		{"kill -9", "offline", stdio, signal(syscall.SIGKILL)},
		{"the client is killed", "offline", stdio, crash},
		{"the session is ended", "ask", overHTTP, leave},
		{"the session is dropped", "ask", overHTTP, crash},
		{"the token is revoked", "offline", stdio, func(t *testing.T, a *agent) {
			belljar(t, r, userHome, "connect", "gemini", "--remove")
			a.fails(t, "screenshot", nil, "belljar connect gemini")
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := startAgent(t, c.start...)
			sandboxes(t, r.Owner, 0)
			require.Regexp(t, "still starting|still running", a.call(t, "exec", args{"command": "sleep 100"}).String())
			require.Equal(t, c.profile, sandboxes(t, r.Owner, 1)[0].Profile)
			c.goAway(t, a)
			sandboxes(t, r.Owner, 0)
		})
	}
}

func TestALargeScreenOverHTTP(t *testing.T) {
	r := rig.Start(t, rig.Options{Config: "[mcp]\nreconnect_s = 1\n[default]\nscreen_width = 1920\nscreen_height = 1080\n"})
	a := startAgent(t, r.URL+"/mcp", r.OwnerToken)
	size, format, png := a.ok(t, "act", actions(client.Action{Type: "move"}.At(1455, 409))).picture(t, "large")
	require.Equal(t, []any{image.Pt(1456, 819), "png"}, []any{size, format})
	sandbox := sandboxes(t, r.Agent, 1)[0] // So the owner's token has acted as the agent.
	pointer, err := r.Owner.Cursor(t.Context(), sandbox.ID)
	require.NoError(t, err)
	require.Equal(t, client.Point{X: 1919, Y: 540}, *pointer)

	r.Set(t, "limits.mcp_image_bytes", min(len(png)-5000, 40_000))
	size, format, jpeg := a.ok(t, "screenshot", nil).picture(t, "large")
	require.Equal(t, []any{image.Pt(1456, 819), "jpeg"}, []any{size, format})
	require.LessOrEqual(t, len(jpeg), 40_000)

	visitor := startAgent(t, r.URL+"/mcp", r.AgentToken)
	visitor.ok(t, "write_file", args{"sandbox": sandbox.Name, "path": "note", "content": "I was here"})
	visitor.leave(t)
	time.Sleep(1500 * time.Millisecond) // A client that is quiet, but listens, has not gone.
	a.ok(t, "read_file", args{"path": "note"}, "I was here")

	require.NoError(t, r.Owner.Delete(t.Context(), sandbox.ID))
	a.fails(t, "screenshot", nil, "Your sandbox is gone")
}
