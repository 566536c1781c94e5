//go:build guest

package viewer

import (
	"bytes"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/rig"
)

// The package's daemon is the other machine, so no further guest boots.
func TestASandboxOfAnotherMachine(t *testing.T) {
	const ref = "direct:box:dinner-booking"
	shared(t)
	here := rig.Start(t, rig.Options{})
	belljar := func(stdin string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), here.Program, args...)
		cmd.Env, cmd.Stdin = here.Env, strings.NewReader(stdin)
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return string(out)
	}
	listener, err := daemon.Owner.SetListener(t.Context(), "127.0.0.2:0")
	require.NoError(t, err)
	defer daemon.Owner.SetListener(t.Context(), "off") //nolint:errcheck // It is only tidying.
	belljar(daemon.OwnerToken, "remote", "add", "box", "https://"+listener.Address, "--fingerprint", listener.Fingerprint)
	require.Contains(t, belljar("", "ls"), ref)
	require.Equal(t, "user\n", belljar("", "exec", ref, "--", "id", "-un"))

	data, path := make([]byte, 8<<20), filepath.Join(t.TempDir(), "far.bin")
	_, _ = rand.Read(data)
	require.NoError(t, os.WriteFile(path, data, 0o600))
	belljar("", "cp", path, ref+":/tmp/far.bin")
	part, err := here.Owner.ReadFileRange(t.Context(), "dinner-booking", "/tmp/far.bin", 5, int64(len(data)-5))
	require.NoError(t, err)
	defer part.Close()
	back, err := io.ReadAll(part)
	require.NoError(t, err)
	require.True(t, bytes.Equal(data[5:], back))
	require.NoError(t, here.Owner.Remove(t.Context(), ref, "/tmp/far.bin"))

	link := newLink(t, here.Owner, ref, client.ViewerLinkRequest{Terminal: true, Owner: true})
	require.True(t, strings.HasPrefix(link.URL, here.URL+"/"))
	page := openTab(t, link.URL)
	page.awaitDesktop()
	page.awaitText(ref)
	page.snap("remote")
	page.press("Terminal")
	page.command("echo $((6 * 7))x")
	page.awaitText("42x")
	belljar("", "remote", "rm", "box")
	page.awaitText("This link does not work")
}
