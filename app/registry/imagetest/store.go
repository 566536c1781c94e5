package imagetest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/image"
)

// OwnStore returns a new store that shares the desktop image of another, by hard links.
func OwnStore(t testing.TB, shared string) string {
	desktop, err := image.NewStore(shared).Ensure(t.Context(), "linux", nil)
	require.NoError(t, err)
	dir, err := os.MkdirTemp(shared, "test-") //nolint:usetesting // It must be on that volume.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	from := filepath.Dir(desktop.Root())
	to := filepath.Join(dir, filepath.Base(from))
	require.NoError(t, os.Mkdir(to, 0o755))
	require.NoError(t, desktop.LinkInto(to))
	require.NoError(t, os.Link(filepath.Join(from, "image.json"), filepath.Join(to, "image.json")))
	if proofs, err := os.ReadFile(filepath.Join(shared, "accelerators.json")); err == nil {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "accelerators.json"), proofs, 0o600))
	}
	return dir
}
