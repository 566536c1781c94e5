package remember

import (
	"archive/tar"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// runScript gives the script a home of its own, and a browser that no process here is.
func runScript(t *testing.T, home string, args ...string) (stdout []byte, stderr string, status int) {
	argv := scriptWith(args...).Argv
	for i := range argv {
		argv[i] = strings.NewReplacer("/home/user", home, "/usr/lib/chromium/chromium", home+"/chromium").Replace(argv[i])
	}
	var said strings.Builder
	cmd := exec.Command("python3", argv[1:]...)
	cmd.Stderr = &said
	stdout, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(t, err)
	}
	return stdout, said.String(), cmd.ProcessState.ExitCode()
}

func filesIn(t *testing.T, dir string) (names []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, strings.TrimPrefix(name, ".config/chromium/Default/"))
		}
		return err
	}))
	return names
}

func TestOnlySiteDataPassesFromOneSandboxToTheNext(t *testing.T) {
	var made bytes.Buffer
	archive := tar.NewWriter(&made)
	for _, h := range []tar.Header{
		{Name: "Cookies", Mode: 0o4755}, {Name: "IndexedDB/łódź.test/1.log"}, {Name: "Preferences"}, {Name: "Extensions/a/b.js"},
		{Name: "IndexedDB/../../../../.bashrc"}, {Name: "/Cookies"}, {Name: "History", Typeflag: tar.TypeSymlink, Linkname: "Preferences"},
		{Name: "Bookmarks", Typeflag: tar.TypeLink, Linkname: "Cookies"},
	} {
		require.NoError(t, archive.WriteHeader(&h))
	}
	require.NoError(t, archive.Close())
	data := made.Bytes()
	// The second round restores what the first one packed.
	for range 2 {
		home := t.TempDir()
		inbox := filepath.Join(home, "inbox")
		require.NoError(t, os.WriteFile(inbox, data, 0o600))
		_, said, status := runScript(t, home, "restore", inbox)
		require.Zero(t, status, said)
		require.Equal(t, []string{"Cookies", "IndexedDB/łódź.test/1.log"}, filesIn(t, home))
		info, err := os.Stat(filepath.Join(home, ".config/chromium/Default/Cookies"))
		require.NoError(t, err)
		require.Equal(t, fs.FileMode(0o600), info.Mode())

		var signature string
		data, signature, status = runScript(t, home, "pack", "", string(ended))
		require.Zero(t, status, signature)
		require.Regexp(t, validSignature, signature)
		_, _, status = runScript(t, home, "pack", signature, string(flushed))
		require.Equal(t, otherExit, status)
	}
}
