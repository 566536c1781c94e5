package tray

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"
)

func TestAFolderMarkedHiddenIsNotListed(t *testing.T) {
	dir := t.TempDir()
	hidden, shown := filepath.Join(dir, "AppData"), filepath.Join(dir, "Music")
	require.NoError(t, os.Mkdir(hidden, 0o700))
	require.NoError(t, os.Mkdir(shown, 0o700))
	require.NoError(t, windows.SetFileAttributes(windows.StringToUTF16Ptr(hidden), windows.FILE_ATTRIBUTE_HIDDEN))
	require.Equal(t, []Place{{"Music", shown}}, got(foldersIn(dir))(t))
}
