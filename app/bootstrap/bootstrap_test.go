package bootstrap

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/flatten"
	"belljar/app/registry/imagetest"
	"belljar/app/settings"
)

func TestAptsStatusBecomesProgressAndTheRestTheLog(t *testing.T) {
	var seen []client.Progress
	note := func(p client.Progress) { seen = append(seen, p) }
	log := &aptLog{downloaded: stage(note, "down", 10, 20), installed: stage(note, "in", 20, 80)}
	output := "Get:1 x\ndlstatus:1:50.0000:Retrieving\npmstatus:libc6:amd64:25.0000:Unpacking\npmstatus:a:10.0000:Back\n" +
		"pmstatus:" + strings.Repeat("x", 3*maxLine) + "\npmstatus:a:900.0:Past the end\nE: no\n"
	_, err := io.Copy(log, iotest.OneByteReader(strings.NewReader(output)))
	require.NoError(t, err)
	require.Equal(t, []client.Progress{{Step: "down", Percent: 15}, {Step: "in", Percent: 35}, {Step: "in", Percent: 80}}, seen)
	require.Equal(t, []string{"Get:1", "x", "E:", "no"}, strings.Fields(log.tail.String()))
}

func FuzzAptLog(f *testing.F) {
	f.Add("dlstatus:1:50.0000:Retrieving\npmstatus:a:-1.e400:b\n")
	f.Fuzz(func(t *testing.T, output string) {
		report := stage(func(p client.Progress) { require.True(t, p.Percent >= 10 && p.Percent <= 20, p.Percent) }, "", 10, 20)
		n, err := (&aptLog{downloaded: report, installed: report}).Write([]byte(output))
		require.NoError(t, err)
		require.Len(t, output, n)
	})
}

func TestAptsKeysAreFoundThroughLinks(t *testing.T) {
	dir := t.TempDir()
	layer, tree := filepath.Join(dir, "layer"), filepath.Join(dir, "tree")
	require.NoError(t, os.WriteFile(layer, imagetest.Layer(t,
		imagetest.File("usr/share/keyrings/real.pgp", "key"), imagetest.File("etc/shadow", "other"),
		imagetest.Symlink("usr/share/keyrings/near.gpg", "real.pgp"), imagetest.Symlink("etc/apt/far.gpg", "/usr/share/keyrings/real.pgp"),
		imagetest.Link("etc/apt/hard.gpg", "usr/share/keyrings/real.pgp"), imagetest.Symlink("etc/apt/out.gpg", "../../../etc/shadow"),
	), 0o600))
	require.NoError(t, spool(tree, func(w io.Writer) error {
		return flatten.Write(t.Context(), w, []flatten.Layer{fileLayer(layer)}, new(settings.Config))
	}))
	root, err := readApt(tree)
	require.NoError(t, err)
	for _, name := range []string{"usr/share/keyrings/near.gpg", "etc/apt/far.gpg", "etc/apt/hard.gpg"} {
		data, err := fs.ReadFile(root, name)
		require.NoError(t, err)
		require.Equal(t, "key", string(data))
	}
	_, err = fs.ReadFile(root, "etc/apt/out.gpg")
	require.ErrorIs(t, err, fs.ErrNotExist)
}
