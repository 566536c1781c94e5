//go:build linux

package released

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/rig"
)

// copyHome makes a home of one that a release wrote, less its keys and disks.
// @PARENT@ in its files stands for the folder above the shared one.
func copyHome(t *testing.T, name, parent string) string {
	t.Helper()
	home := t.TempDir()
	stored := os.DirFS(filepath.Join("testdata", name))
	require.NoError(t, os.CopyFS(home, stored))
	require.NoError(t, fs.WalkDir(stored, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(stored, path)
		require.NoError(t, err)
		return os.WriteFile(filepath.Join(home, path), bytes.ReplaceAll(data, []byte("@PARENT@"), []byte(parent)), 0o600)
	}))
	return home
}

func TestTheFirstReleasesHomeOpensWhole(t *testing.T) { openHome(t, "home-1") }

func TestTheSecondReleasesHomeOpensWhole(t *testing.T) {
	r, ctx := openHome(t, "home-2"), t.Context()
	checkpoint, err := r.Owner.Checkpoint(ctx, "before")
	require.NoError(t, err)
	require.True(t, checkpoint.Pinned && checkpoint.Memory, "%+v", checkpoint)
	require.Equal(t, "kept", checkpoint.SandboxName)
	pool, err := r.Owner.Pool(ctx, "shelf")
	require.NoError(t, err)
	require.Equal(t, 2, pool.Max)
	require.Equal(t, 1024, pool.Sandbox.MemoryMB)
	sandbox, err := r.Owner.Get(ctx, "kept")
	require.NoError(t, err)
	require.True(t, sandbox.Saved, "%+v", sandbox)
}

// openHome checks what every release's home holds.
func openHome(t *testing.T, name string) *rig.Rig {
	t.Helper()
	parent, ctx := t.TempDir(), t.Context()
	note := filepath.Join(parent, "Notes", "a.txt")
	require.NoError(t, os.Mkdir(filepath.Dir(note), 0o755))
	require.NoError(t, os.WriteFile(note, []byte("one\n"), 0o644))
	r := rig.Start(t, rig.Options{Home: copyHome(t, name, parent)})

	sandbox, err := r.Owner.Get(ctx, "kept")
	require.NoError(t, err)
	require.Equal(t, client.Stopped, sandbox.Phase)
	require.Equal(t, map[string]string{"k": "v"}, sandbox.Labels)
	require.Equal(t, []string{"demo"}, sandbox.Secrets)
	profile, err := r.Owner.Profile(ctx, sandbox.Profile)
	require.NoError(t, err)
	require.Equal(t, []string{"a.test", "GET b.test/docs/*"}, profile.Network.Allow)
	require.Equal(t, profile.Network.Allow, sandbox.Network.Allow)
	require.Contains(t, output(t, r, "config", "get", "limits.sandboxes"), "33")
	require.Contains(t, output(t, r, "secret", "ls"), "DEMO_TOKEN")
	require.Contains(t, output(t, r, "token", "ls"), "helper")

	require.Contains(t, output(t, r, "timeline", "kept"), "echo mine")
	verdict, err := r.Owner.VerifyTimeline(ctx, "kept")
	require.NoError(t, err)
	require.True(t, verdict.Intact, "%+v", verdict)

	changes, err := r.Owner.Changes(ctx, "kept")
	require.NoError(t, err)
	_, err = r.Owner.Apply(ctx, "kept", client.ApplyRequest{Revision: changes.Revision})
	require.NoError(t, err)
	applied, err := os.ReadFile(note)
	require.NoError(t, err)
	require.Equal(t, "one\ntwo\n", string(applied))
	return r
}
