//go:build guest && linux

package tasks

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	host "github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/tasks/scripted"
)

// program is the daemon's belljar-task, or nil.
func (d desk) program(t *testing.T) *host.Process {
	daemon, err := host.NewProcess(int32(d.PID()))
	require.NoError(t, err)
	children, err := daemon.Children()
	require.NoError(t, err)
	for _, child := range children {
		if name, _ := child.Name(); name == "belljar-task" {
			return child
		}
	}
	return nil
}

func (d desk) keepsTheKey(t *testing.T) {
	task, server, _ := d.startHeld(t, client.VendorGemini, turn{Type: "never\n"})
	for _, part := range []string{"cmdline", "environ"} {
		data, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", d.program(t).Pid, part))
		require.NoError(t, err)
		require.NotContains(t, string(data), scripted.Key)
		require.NotContains(t, string(data), "BASE_URL")
	}
	_, err := d.Owner.StartTask(t.Context(), d.id, client.TaskRequest{Prompt: "Another", BaseURL: server.URL})
	require.True(t, client.IsCode(err, client.CodeConflict), err)

	require.NoError(t, d.Owner.DeleteModelKey(t.Context(), client.VendorGemini))
	require.Equal(t, client.TaskStopped, d.read(t, task).State)
	require.Nil(t, d.program(t))

	files := os.DirFS(d.Home)
	var having []string
	require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "sandboxes" {
			return fs.SkipDir
		}
		if data, _ := fs.ReadFile(files, name); strings.Contains(string(data), scripted.Key) {
			having = append(having, name)
		}
		return nil
	}))
	require.Equal(t, []string{"model-keys.json"}, having, "a test's daemon has no keychain")
	require.NotContains(t, d.Run(t, d.id, "env"), scripted.Key)
}

func (d desk) diesWithTheDaemon(t *testing.T) {
	task, _, _ := d.startHeld(t, client.VendorOpenAI, turn{})
	require.NoError(t, d.program(t).Kill())
	task, _ = d.finish(t, task)
	require.Contains(t, task.Result, "ended unexpectedly")

	d.startHeld(t, client.VendorAnthropic, turn{})
	program := d.program(t)
	d.Kill()
	eventually(t, "the program to end", func() bool {
		status, err := program.Status()
		return err != nil || slices.Contains(status, host.Zombie)
	})
}
