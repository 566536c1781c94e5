//go:build guest

// Package images boots images from a registry on loopback.
package images

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
	it "belljar/app/registry/imagetest"
	"belljar/app/registry/registrytest"
	"belljar/e2e/rig"
)

func start(t *testing.T, options rig.Options) (*rig.Rig, *registrytest.Registry) {
	rig.Bin(t)
	store := it.OwnStore(t, rig.Images(t))
	options.Prepare = func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "BELLJAR_IMAGES="+store) }
	registry := registrytest.New(t)
	return rig.Start(t, options), registry
}

func create(t *testing.T, r *rig.Rig, req client.CreateRequest) *client.Sandbox {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	req.MemoryMB = 512
	s, err := r.Owner.Create(ctx, req)
	require.NoError(t, err)
	return s
}

func run(t *testing.T, r *rig.Rig, ref string, req client.ExecRequest) string {
	t.Helper()
	result, err := r.Owner.Exec(t.Context(), ref, req)
	require.NoError(t, err)
	return strings.TrimSpace(result.Stdout + result.Stderr)
}

func TestAnImageOfOneProgram(t *testing.T) {
	program := it.GoProgram(t, "bin/probe", "./testdata/probe")
	r, registry := start(t, rig.Options{})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "reached") }))
	defer site.Close()
	owned := it.File("data/owned", "x")
	owned.Uid, owned.Gid, owned.Mode, owned.PAXRecords = 70000, 42, 0o4644, map[string]string{"SCHILY.xattr.user.note": "kept"}
	reference := it.Put(registry, "v1", v1.Config{Entrypoint: []string{"probe"}, Cmd: []string{"stay"}, Env: []string{"GREETING=hello", "HOME=/root"}, WorkingDir: "/app"},
		it.Layer(t, program, owned, it.Link("data/twin", "data/owned"), it.File("data/gone", ""), it.File("tmp/shipped", ""), it.Dir("run/db"), it.Symlink("proc", "/")),
		it.Layer(t, it.File("data/.wh.gone", "")))
	s := create(t, r, client.CreateRequest{Image: reference, Persistent: new(true), Network: &client.Network{
		Allow: []string{"a.test"}, Hosts: map[string]string{"a.test:80": site.Listener.Addr().String()},
	}, Folders: []client.Folder{{Path: sharedFolder(t)}}})
	probe := func(args ...string) string {
		return run(t, r, s.ID, client.ExecRequest{Argv: append([]string{"probe"}, args...)})
	}
	read := func(path string) (string, error) {
		file, err := r.Owner.ReadFile(t.Context(), s.ID, path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		content, err := io.ReadAll(file)
		return string(content), err
	}

	assert.Equal(t, "1000 1000 /app hello /home/user", probe("self"))
	assert.Equal(t, "0 0 /data hi /root", run(t, r, s.ID, client.ExecRequest{Argv: []string{"probe", "self"}, Root: true, Cwd: "/data", Env: map[string]string{"GREETING": "hi"}}))
	assert.Equal(t, "644 70000:42 2 kept", probe("stat", "/data/twin"))
	assert.Contains(t, probe("stat", "/data/gone"), "no such file")
	assert.Equal(t, "755 0:0 1", probe("stat", "/tmp/shipped"))
	assert.NotContains(t, probe("stat", "/run/db"), "no such file")
	assert.Equal(t, "19", probe("room"))
	assert.Equal(t, "reached", probe("get", "http://a.test/"))
	assert.NotEqual(t, "reached", probe("get", "http://b.test/"))
	rig.Eventually(t, 10*time.Second, func() error { _, err := read("/app/started"); return err })
	uid, _ := read("/app/started")
	assert.Equal(t, "1000", uid, "the entrypoint's user")
	note, _ := read("~/Shared/work/note")
	assert.Equal(t, "shared", note)

	ctx := t.Context()
	for what, err := range map[string]error{
		"a shell command": second(r.Owner.Exec(ctx, s.ID, client.ExecRequest{Command: "true"})),
		"screenshot":      second(r.Owner.Screenshot(ctx, s.ID, client.ScreenshotOptions{})),
		"click":           second(r.Owner.Act(ctx, s.ID, client.ActionsRequest{Actions: []client.Action{{Type: "click"}}})),
		"cursor":          second(r.Owner.Cursor(ctx, s.ID)),
		"windows":         second(r.Owner.Windows(ctx, s.ID)),
		"clipboard":       second(r.Owner.Clipboard(ctx, s.ID)),
		"elements":        second(r.Owner.Elements(ctx, s.ID)),
	} {
		assert.True(t, client.IsCode(err, client.CodeUnsupported), "%s: %v", what, err)
	}

	require.NoError(t, r.Owner.WriteFile(ctx, s.ID, "~/kept", strings.NewReader("kept")))
	require.NoError(t, second(r.Owner.Suspend(ctx, s.ID)))
	require.NoError(t, second(r.Owner.Resume(ctx, s.ID)))
	registry.Requests()
	require.NoError(t, second(r.Owner.Resize(ctx, s.ID, client.ResizeRequest{DiskGB: 25})))
	kept, err := read("~/kept")
	assert.Equal(t, "kept", kept, err)
	assert.Equal(t, "24", probe("room"))
	assert.Empty(t, registry.Requests())
}

func TestAnImageWithItsOwnUserStartsWarm(t *testing.T) {
	r, registry := start(t, rig.Options{Templates: true})
	home := it.Dir("home/app")
	home.Uid, home.Gid = 999, 998
	reference := it.Put(registry, "v1", v1.Config{User: "app", Cmd: []string{"sh"}}, it.Layer(t, append(it.HostPrograms(t, "sh", "id", "cat"),
		it.File("etc/passwd", "root:x:0:0::/root:/bin/sh\napp:x:999:998::/home/app:/bin/sh"), home, it.File("home/app/own", "its own home\n"),
		it.Symlink("etc/resolv.conf", "../run/nowhere/resolv.conf"))...))
	_, err := r.Agent.Create(t.Context(), client.CreateRequest{Image: reference})
	require.True(t, client.IsCode(err, client.CodeForbidden), err)
	require.Empty(t, registry.Requests(), "nothing is looked up before the owner's yes")
	pending, err := r.Owner.Approvals(t.Context())
	require.NoError(t, err)
	require.NoError(t, second(r.Owner.Answer(t.Context(), pending.Approvals[0].ID, client.Answer{Allow: true})))
	first := r.Sandbox(t, client.CreateRequest{Image: reference, MemoryMB: 512})
	require.NoError(t, r.AwaitTemplates(1))
	s := create(t, r, client.CreateRequest{Image: reference, Env: map[string]string{"TZ": "UTC"}})
	assert.Equal(t, client.StartedWarm, s.Started)
	assert.Equal(t, "999 998 app its own home nameserver 127.0.0.1", run(t, r, s.ID, client.ExecRequest{
		Command: `echo >~/new && echo >/tmp/new && echo $(id -u) $(id -g) $USER $(cat ~/own /etc/resolv.conf)`,
	}))

	require.NoError(t, r.Owner.Delete(t.Context(), first.ID))
	assert.True(t, client.IsCode(r.Owner.RemoveImage(t.Context(), reference), client.CodeConflict))
	require.NoError(t, r.Owner.Delete(t.Context(), s.ID))
	assert.NoError(t, r.Owner.RemoveImage(t.Context(), reference))
}

func sharedFolder(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "work")
	require.NoError(t, cmp.Or(os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, "note"), []byte("shared"), 0o644)))
	return dir
}

func second[T any](_ T, err error) error { return err }
