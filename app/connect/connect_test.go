package connect

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/daemon"
	"belljar/app/home"
)

// newRegistrar has a real daemon, and a user's home with nothing in it.
func newRegistrar(t *testing.T) Registrar {
	r := Registrar{
		Home: home.Home(t.TempDir()), Program: "/opt/Bell jär/belljar",
		Machine: Machine{OS: "linux", UserHome: t.TempDir(), Getenv: func(string) string { return "" }},
	}
	put(t, r.Home.Config(), "[secrets]\nstore = \"file\"\n", 0o600)
	ctx, stop := context.WithCancel(context.Background())
	ready, done := make(chan string), make(chan error, 1)
	go func() {
		done <- daemon.Run(ctx, daemon.Options{Home: r.Home.Dir(), Listen: ":0", Ready: func(url string) { ready <- url }})
	}()
	select {
	case url := <-ready:
		r.Owner = client.New(url, content(t, r.Home.OwnerToken()))
	case err := <-done:
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Owner.Close(); stop(); require.NoError(t, <-done) })
	return r
}

func put(t *testing.T, path, text string, mode os.FileMode) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), mode))
	require.NoError(t, os.Chmod(path, mode))
}

func content(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func (r Registrar) works(t *testing.T, secret string) bool {
	c := client.New(r.Owner.URL(), secret)
	defer c.Close()
	_, err := c.List(t.Context())
	return err == nil
}

func (r Registrar) tokenCount(t *testing.T) int {
	list, err := r.Owner.Tokens(t.Context())
	require.NoError(t, err)
	return len(list.Tokens) - 1
}

func TestEveryClientOnEverySystem(t *testing.T) {
	r := newRegistrar(t)
	for system, apps := range map[string]string{"linux": ".config", "darwin": "Library/Application Support", "windows": "AppData/Roaming"} {
		r.Machine.OS, r.Machine.UserHome = system, t.TempDir()
		for name, want := range map[string]struct{ file, servers, transport string }{
			"claude-desktop": {apps + "/Claude/claude_desktop_config.json", "mcpServers", ""},
			"claude-code":    {".claude.json", "mcpServers", "stdio"},
			"cursor":         {".cursor/mcp.json", "mcpServers", ""},
			"vscode":         {apps + "/Code/User/mcp.json", "servers", "stdio"},
			"codex":          {".codex/config.toml", "mcp_servers", ""},
			"gemini":         {".gemini/settings.json", "mcpServers", ""},
		} {
			c, _ := find(name)
			added, err := r.Add(t.Context(), " "+strings.ToUpper(c.title), "")
			require.NoError(t, err)
			path := filepath.Join(r.Machine.UserHome, want.file)
			require.Equal(t, client.Connection{Name: name, Title: c.title, Files: []string{path}, Connected: true, Changed: true, Warning: client.ShellWarning}, *added)
			entry := tree{"command": r.Program, "args": []any{"mcp", "--client", name}, "env": tree{"BELLJAR_HOME": r.Home.Dir()}}
			if want.transport != "" {
				entry["type"] = want.transport
			}
			written, err := c.format.decode(content(t, path))
			require.NoError(t, err)
			require.Equal(t, tree{want.servers: tree{"belljar": entry}}, written)
			secret, err := Token(r.Home, name)
			require.NoError(t, err)
			require.True(t, r.works(t, secret))

			removed, err := r.Remove(t.Context(), name)
			require.NoError(t, err)
			require.True(t, removed.Revoked && !removed.Connected && !r.works(t, secret))
			require.Contains(t, []string{"", "{}\n"}, content(t, path))
		}
	}
}

func TestVariablesAndPackagesMoveTheFiles(t *testing.T) {
	root := t.TempDir()
	m := Machine{UserHome: "unused", Getenv: func(name string) string { return filepath.Join(root, name) }}
	files := func(system, name string) (all []string) {
		m.OS = system
		c, _ := find(name)
		for _, path := range c.files(m) {
			all = append(all, filepath.ToSlash(strings.TrimPrefix(path, root)))
		}
		return all
	}
	require.Equal(t, []string{"/CLAUDE_CONFIG_DIR/.claude.json"}, files("linux", "claude-code"))
	require.Equal(t, []string{"/CODEX_HOME/config.toml"}, files("darwin", "codex"))
	require.Equal(t, []string{"/GEMINI_CLI_HOME/.gemini/settings.json"}, files("windows", "gemini"))
	require.Equal(t, []string{"/XDG_CONFIG_HOME/Code/User/mcp.json"}, files("linux", "vscode"))

	const plain, msix = "/APPDATA/Claude/claude_desktop_config.json", "/LOCALAPPDATA/Packages/Claude_pzs8sxrjxfjjc"
	const packaged = msix + "/LocalCache/Roaming/Claude/claude_desktop_config.json"
	require.Equal(t, []string{plain}, files("windows", "claude-desktop"))
	require.NoError(t, os.MkdirAll(root+msix, 0o700))
	require.Equal(t, []string{packaged}, files("windows", "claude-desktop"))
	put(t, root+plain, "", 0o600)
	require.Equal(t, []string{packaged, plain}, files("windows", "claude-desktop"))
}

func TestASecondRunChangesOnlyWhatDiffers(t *testing.T) {
	r := newRegistrar(t)
	add := func(profile string) (*client.Connection, string) {
		c, err := r.Add(t.Context(), "codex", profile)
		require.NoError(t, err)
		secret, _ := Token(r.Home, "codex")
		return c, secret
	}
	_, first := add("Web")
	for _, profile := range []string{"", "web"} {
		c, secret := add(profile)
		require.Equal(t, []any{false, "web", first}, []any{c.Changed, c.Profile, secret})
	}
	_, err := r.Add(t.Context(), "codex", "nonsense")
	require.ErrorContains(t, err, "nonsense")
	require.True(t, r.works(t, first))

	r.Images = "/images"
	c, second := add("offline")
	require.Equal(t, []any{true, "offline", false, true}, []any{c.Changed, c.Profile, r.works(t, first), r.works(t, second)})
	require.Contains(t, content(t, c.Files[0]), `BELLJAR_IMAGES = "/images"`)

	require.NoError(t, r.Owner.DeleteToken(t.Context(), "codex"))
	_, third := add("")
	require.True(t, r.works(t, third))
}

func TestSomebodyElsesTokenIsLeftAlone(t *testing.T) {
	r := newRegistrar(t)
	token, err := r.Owner.CreateToken(t.Context(), client.TokenRequest{Name: "Cursor"})
	require.NoError(t, err)
	_, err = r.Add(t.Context(), "cursor", "")
	require.ErrorContains(t, err, "did not make")
	_, err = r.Remove(t.Context(), "cursor")
	require.NoError(t, err)
	require.True(t, r.works(t, token.Token))
	require.NoDirExists(t, filepath.Join(r.Machine.UserHome, ".cursor"))
}

func TestAFileKeepsItsEncodingModeAndLink(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links need a privilege there")
	}
	r := newRegistrar(t)
	for _, original := range []string{"\ufeff{\r\n\t\"a\": \"\xff\", // é\r\n}\r\n", "\xff\xfe{\x00}\x00"} {
		r.Machine.UserHome = t.TempDir()
		link, target := filepath.Join(r.Machine.UserHome, ".claude.json"), filepath.Join(r.Machine.UserHome, "dotfiles", "claude.json")
		put(t, target, original, 0o664)
		require.NoError(t, os.Symlink("dotfiles/claude.json", link))
		added, err := r.Add(t.Context(), "claude-code", "")
		require.NoError(t, err)
		require.True(t, added.Connected)
		require.Equal(t, original, content(t, added.Backups[0]))
		require.Equal(t, original[:3], content(t, target)[:3])
		require.NotEqual(t, original, content(t, target))
		_, err = r.Remove(t.Context(), "claude-code")
		require.NoError(t, err)
		require.Equal(t, original, content(t, target))
		info, err := os.Stat(target)
		require.NoError(t, err)
		require.Equal(t, os.FileMode(0o664), info.Mode())

		require.NoError(t, os.Remove(target))
		_, err = r.Add(t.Context(), "claude-code", "")
		require.NoError(t, err)
		require.Contains(t, content(t, target), "belljar", "the link is still there, and is followed to a file that is not")
	}
}

func TestAFileThatCannotBeChangedIsLeftAlone(t *testing.T) {
	r := newRegistrar(t)
	path := filepath.Join(r.Machine.UserHome, ".cursor", "mcp.json")
	put(t, path, "{oops", 0o600)
	_, err := r.Add(t.Context(), "cursor", "")
	require.ErrorContains(t, err, path+" was left alone: it is not JSON: line 1")
	put(t, path, "{}", 0o400)
	_, err = r.Add(t.Context(), "cursor", "")
	require.ErrorContains(t, err, "read-only")
	require.Zero(t, r.tokenCount(t))
	require.NoFileExists(t, path+backupSuffix)

	require.NoError(t, os.Chmod(path, 0o600))
	require.NoError(t, os.Mkdir(path+backupSuffix, 0o700))
	_, err = r.Add(t.Context(), "cursor", "")
	require.ErrorContains(t, err, "left alone", "with no backup there is no change")
	require.Equal(t, []any{"{}", 0}, []any{content(t, path), r.tokenCount(t)})

	require.NoError(t, os.Remove(path+backupSuffix))
	_, err = r.Add(t.Context(), "cursor", "")
	require.NoError(t, err)
	put(t, path, "{oops", 0o600)
	_, err = r.Remove(t.Context(), "cursor")
	require.ErrorContains(t, err, "is revoked, but")
	require.Equal(t, []any{"{oops", 0}, []any{content(t, path), r.tokenCount(t)})
}
