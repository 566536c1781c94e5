package tray

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGeneralShowsTheInstalledVersion(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "belljar"), []byte("#!/bin/sh\necho '{\"version\":\"v1.2.3\"}'\n"), 0o700))
	s := &sheet{tray: new(Tray), state: new(state), main: new(Main), jobs: map[string]job{}}
	loadGeneral(t.Context())(s)
	require.Equal(t, "Belljar v1.2.3", s.Cards[len(s.Cards)-1].Title)
}
