//go:build guest && linux

// Package tasks runs the built-in agent on a real guest, against scripted vendors.
package tasks

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/rig"
	"belljar/e2e/tasks/scripted"
)

type turn = scripted.Turn

// desk is a sandbox whose terminal appends all that is typed to ~/typed.
type desk struct {
	*rig.Rig
	id string
}

// misleading would send an SDK elsewhere, or add to its requests. Nothing listens on port 1.
var misleading = []string{
	"ANTHROPIC_BASE_URL=http://127.0.0.1:1", "ANTHROPIC_AUTH_TOKEN=other", "OPENAI_BASE_URL=http://127.0.0.1:1", "OPENAI_ORG_ID=other",
	"GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:1", "GOOGLE_GENAI_USE_VERTEXAI=1",
}

func TestTheBuiltInAgent(t *testing.T) {
	rig.NeedTask(t)
	d := desk{Rig: rig.Start(t, rig.Options{Prepare: func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, misleading...) }})}
	d.Set(t, "tasks.screenshots", 3)
	_, stderr, status := d.belljar(t, "", "task", "Look around")
	require.Equal(t, 1, status)
	require.Contains(t, stderr, "belljar model-key set")
	for _, vendor := range client.Vendors {
		_, stderr, status := d.belljar(t, "\uFEFF "+scripted.Key+"\r\n", "model-key", "set", strings.ToUpper(string(vendor)))
		require.Zero(t, status, stderr)
	}
	d.id = d.firstTaskMakesTheSandbox(t)
	d.Run(t, d.id, ": >typed")
	_, err := d.Owner.ExecBackground(t.Context(), d.id, client.ExecRequest{Command: `lxterminal -t typing -e 'sh -c "cat >>typed"'`})
	require.NoError(t, err)
	var windows *client.WindowList
	eventually(t, "the terminal", func() bool {
		windows, err = d.Owner.Windows(t.Context(), d.id)
		return err == nil && len(windows.Windows) == 1 && windows.Windows[0].Focused
	})
	// So that no click takes the keyboard from it.
	_, stderr, status = d.belljar(t, "", "window", "maximize", windows.Windows[0].ID)
	require.Zero(t, status, stderr)

	t.Run("works", d.works)
	t.Run("outlasts trouble", d.outlastsTrouble)
	t.Run("ends", d.ends)
	t.Run("asks about safety", d.asksAboutSafety)
	t.Run("waits through a takeover", d.waitsThroughATakeover)
	t.Run("keeps the key", d.keepsTheKey)
	t.Run("dies with the daemon", d.diesWithTheDaemon)
}

func (d desk) belljar(t *testing.T, stdin string, args ...string) (stdout, stderr string, status int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var out, errs strings.Builder
	cmd := exec.CommandContext(ctx, d.Program, args...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = d.Env, strings.NewReader(stdin), &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

func (d desk) start(t *testing.T, req client.TaskRequest, script ...turn) (*client.Task, *scripted.Server) {
	t.Helper()
	server := scripted.Start(t, req.Vendor, script...)
	req.Prompt, req.BaseURL = "Type what I tell you", server.URL
	task, err := d.Owner.StartTask(t.Context(), d.id, req)
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = d.Owner.StopTask(context.Background(), d.id, task.ID) })
	return task, server
}

// finish returns a task's end, with all that it waited for on the way.
func (d desk) finish(t *testing.T, task *client.Task) (ended *client.Task, waited string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	_, err := d.Owner.FollowTask(ctx, d.id, task.ID, func(now *client.Task) { waited += now.Waiting })
	require.NoError(t, err, waited)
	return d.read(t, task), waited
}

func (d desk) read(t *testing.T, task *client.Task) *client.Task {
	now, err := d.Owner.Task(t.Context(), d.id, task.ID, 0, 0)
	require.NoError(t, err)
	return now
}

// typed takes what has reached the terminal.
func (d desk) typed(t *testing.T) string { return d.Run(t, d.id, "cat typed; : >typed") }

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	rig.Eventually(t, 30*time.Second, func() error {
		if happened() {
			return nil
		}
		return errors.New("still waiting for " + what)
	})
}

// startHeld starts a task, and returns once its model is thinking about the first reply.
func (d desk) startHeld(t *testing.T, vendor client.Vendor, script ...turn) (task *client.Task, server *scripted.Server, release func()) {
	held, release := context.WithCancel(t.Context())
	script[0].Before = func() { <-held.Done() }
	task, server = d.start(t, client.TaskRequest{Vendor: vendor}, script...)
	eventually(t, "the first request", func() bool { return len(server.Requests()) > 0 })
	return task, server, release
}
