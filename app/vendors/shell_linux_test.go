package vendors

import (
	"context"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAStatusIsWholeWhenTheWaitForItTimesOut(t *testing.T) {
	script := strings.Replace(shellScript, "-t 0.2 ", "-t 0.00003 ", 1)
	require.NotEqual(t, shellScript, script)
	dir := t.TempDir()
	run := func(command string) (status int) {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		cmd := exec.CommandContext(ctx, "bash", "-c", script, "bash", "test")
		cmd.Env, cmd.Stdin = append(cmd.Environ(), "XDG_RUNTIME_DIR="+dir), strings.NewReader(command)
		_ = cmd.Run() // ProcessState has the outcome.
		return cmd.ProcessState.ExitCode()
	}
	defer run("")
	for range 100 {
		require.Equal(t, 123, run("(exit 123)"))
	}
}
