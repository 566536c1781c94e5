package macimage_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/hypervisor"
)

func (s *scene) sandbox(versionAndQuirks string, req client.CreateRequest) *client.Sandbox {
	_, err := s.install(versionAndQuirks, nil)
	require.NoError(s, err)
	req.Image = "macos"
	sandbox, err := s.owner.Create(s.Context(), req)
	require.NoError(s, err)
	return sandbox
}

// exec returns what a command prints, or nothing if it cannot be run.
func (s *scene) exec(id, command string) string {
	result, err := s.owner.Exec(s.Context(), id, client.ExecRequest{Command: command})
	if err != nil {
		return ""
	}
	return strings.TrimSpace(result.Stdout)
}

func TestAfterARestoreAndARebootAMacHasItsProxyAndItsVariables(t *testing.T) {
	s := newScene(t)
	sandbox := s.sandbox("15.1.0", client.CreateRequest{Env: map[string]string{"MINE": "kept"}})
	require.Empty(t, sandbox.Warnings)
	_, err := s.owner.Suspend(t.Context(), sandbox.ID)
	require.NoError(t, err)
	sandbox, err = s.owner.Resume(t.Context(), sandbox.ID)
	require.NoError(t, err)
	require.Equal(t, client.StartedSaved, sandbox.Started)

	s.exec(sandbox.ID, "reboot")
	require.Eventually(t, func() bool { return s.exec(sandbox.ID, "printenv MINE") == "kept" }, 20*time.Second, 50*time.Millisecond)
	require.Contains(t, s.exec(sandbox.ID, "printenv https_proxy"), "127.0.0.1")
	_, err = s.owner.Screenshot(t.Context(), sandbox.ID, client.ScreenshotOptions{})
	require.NoError(t, err)
}

func TestAKeychainThatRefusesTheGateIsAWarning(t *testing.T) {
	sandbox := newScene(t).sandbox("15.1.0 refuses-certificates", client.CreateRequest{})
	require.Contains(t, strings.Join(sandbox.Warnings, " "), "refused to trust the gate")
}

func TestNoCopyOfAUsedDiskIsMounted(t *testing.T) {
	s := newScene(t)
	sandbox := s.sandbox("15.1.0", client.CreateRequest{})
	s.exec(sandbox.ID, "a task")
	mounts := len(s.mounts())

	_, err := s.owner.CreateCheckpoint(t.Context(), sandbox.ID, client.CheckpointRequest{Name: "used"})
	require.NoError(t, err)
	_, err = s.owner.Rollback(t.Context(), sandbox.ID, "used")
	require.NoError(t, err)
	exported := s.path("used.ipsw")
	for _, args := range [][]string{{"export", "used", exported}, {"rm", "used"}, {"import", exported}} {
		out, err := s.command(append([]string{"checkpoint"}, args...)...).CombinedOutput()
		require.NoError(t, err, string(out))
	}
	forks, err := s.owner.ForkCheckpoint(t.Context(), "used", client.ForkRequest{}, nil)
	require.NoError(t, err)
	require.NoError(t, forks.Forks[0].Err())
	folder := func(id string) string { return filepath.Join(s.home.Sandboxes(), id) }
	fork := folder(forks.Forks[0].Sandbox.ID)
	copied, err := load(filepath.Join(fork, hypervisor.MacDisk))
	require.NoError(t, err)
	require.Contains(t, copied, taskFile)
	require.NotEqual(t, s.read(filepath.Join(folder(sandbox.ID), "MachineIdentifier")), s.read(filepath.Join(fork, "MachineIdentifier")))

	for _, path := range []string{exported, fork, filepath.Join(fork, hypervisor.MacDisk)} {
		_, err = s.owner.ImportImage(t.Context(), client.ImportRequest{Name: "macos", Path: path, Accept: true}, nil)
		require.Error(t, err, path)
	}
	_, err = s.owner.BuildImage(t.Context(), client.BuildRequest{Name: "used", Accept: true}, nil)
	require.Error(t, err)
	require.Len(t, s.mounts(), mounts)
}
