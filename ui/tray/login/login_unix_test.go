//go:build !windows

package login

import (
	"testing"

	"github.com/stretchr/testify/require"
	"howett.net/plist"
)

func TestItCanBeTurnedOnAndOff(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	for _, enabled := range []bool{false, true, true, false} {
		require.NoError(t, Set(enabled))
		require.Equal(t, enabled, Enabled())
	}
	require.NoError(t, register("/moved/away"))
	require.False(t, Enabled())
}

func TestAnOddPathStaysOneProgram(t *testing.T) {
	const program = "/höme/a b/$x 100%\"<&>\n/tray"
	_, text := entry("linux", program)
	require.Contains(t, text, "\n"+`Exec="/höme/a b/\\$x 100%%\\"<&>\n/tray"`+"\n")

	_, text = entry("darwin", program)
	var agent struct {
		ProgramArguments []string
		RunAtLoad        bool
	}
	_, err := plist.Unmarshal([]byte(text), &agent)
	require.NoError(t, err)
	require.Equal(t, []string{program}, agent.ProgramArguments)
	require.True(t, agent.RunAtLoad)
}
