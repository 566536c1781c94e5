package warm

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/settings"
)

func TestPruningKeepsTheSoundAndRecentlyUsed(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	config := filepath.Join(t.TempDir(), "config.toml")
	for name, days := range map[string]int{"new": 0, "recent": 13, "new-replaced": 1, "old": 15, "cut": 0, "bare": 0, workDir: 0} {
		folder := filepath.Join(dir, name)
		require.NoError(t, os.Mkdir(folder, 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, "memory.img"), []byte("memory"), 0o600))
		files, err := stamps(folder)
		require.NoError(t, err)
		require.NoError(t, home.WriteJSON(filepath.Join(folder, cardFile), card{Version: cardVersion, Template: client.Template{Image: name[:3]}, Files: files}))
		require.NoError(t, os.Chtimes(folder, now, now.AddDate(0, 0, -days)))
	}
	require.NoError(t, os.Truncate(filepath.Join(dir, "cut", "memory.img"), 1))
	require.NoError(t, os.Remove(filepath.Join(dir, "bare", cardFile)))
	source, err := settings.Open(config)
	require.NoError(t, err)
	s, err := Open(Options{Dir: dir, Settings: source, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	require.Len(t, s.List().Templates, 4)

	left := func(limit string) (names []string) {
		require.NoError(t, settings.Set(config, settings.Templates.Key, limit))
		s.Prune(now)
		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return names
	}
	require.Equal(t, []string{"new", "recent"}, left("4"))
	require.Equal(t, []string{"new"}, left("1"))
	require.Empty(t, left("0"))
}
