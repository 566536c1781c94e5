package checkpoint

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAStartListsWhatWasPublishedAndRemovesDrafts(t *testing.T) {
	dir := t.TempDir()
	published := draft(t, dir)
	require.NoError(t, published.Publish())
	unfinished := draft(t, dir)
	newer := filepath.Join(dir, "cp_aaaaaaaaaaaaaaaa")
	require.NoError(t, os.Mkdir(newer, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(newer, recordFile), []byte(`{"version":2}`), 0o600))

	store, err := Open(dir)
	require.NoError(t, err)
	require.Equal(t, []Record{published.Record}, store.List())
	require.NoDirExists(t, unfinished.dir())
	require.DirExists(t, newer)
	require.Len(t, store.Warnings, 1)
}

func TestFilesOutlastARemovalWhileTheyAreLent(t *testing.T) {
	l := draft(t, t.TempDir())
	require.NoError(t, l.Publish())
	require.NoError(t, l.store.Remove(l.ID))
	require.Empty(t, l.store.List())
	require.DirExists(t, l.Machine())
	l.Close()
	require.NoDirExists(t, l.dir())
}

func TestTheStoredFormat(t *testing.T) {
	const stored = `{"version":1,"id":"cp_aaaaaaaaaaaaaaaa","name":"base","created_at":"2026-01-02T03:04:05Z","sandbox":"sb_a","sandbox_name":"box",
		"imported":true,"pinned":true,"memory":true,"note":"n","bytes":1,"paused_ms":2.5,"image":"linux","image_digest":"sha256:3d","os":"linux","runtime":"qemu",
		"cpus":1,"memory_mb":512,"disk_gb":1,"screen":{"width":800,"height":600},"taker":"t","pinner":"p","private":true,"env":{"A":"1"},"folders":[{"path":"/taxes"}],"guest":{"pasted":true}}`
	dir := t.TempDir()
	path := filepath.Join(dir, "cp_aaaaaaaaaaaaaaaa", recordFile)
	require.NoError(t, os.Mkdir(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(stored), 0o600))
	store, err := Open(dir)
	require.NoError(t, err)
	_, err = store.Update("cp_aaaaaaaaaaaaaaaa", func(*Record) error { return nil })
	require.NoError(t, err)
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	require.JSONEq(t, stored, string(written))
}
