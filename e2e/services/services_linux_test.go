//go:build guest

// Package services tests commands, sidecars, forwards and links on real guests.
package services

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/registry/imagetest"
	"belljar/app/registry/registrytest"
	"belljar/e2e/rig"
)

const patience = 30 * time.Second

// world is an agent's sandbox with a web server, and the sidecars db (Redis) and ui (that server).
type world struct {
	*rig.Rig
	id, app, redis string
}

func TestServices(t *testing.T) {
	server := imagetest.GoProgram(t, "server", "./testdata/server")
	w := &world{Rig: rig.Start(t, rig.Options{})}
	registry := registrytest.New(t)
	w.app = imagetest.Put(registry, "app", v1.Config{
		Entrypoint: []string{"/server"}, Cmd: []string{":80"}, Env: []string{"FROM_IMAGE=image"}, WorkingDir: "/app",
	}, imagetest.Layer(t, append(imagetest.HostPrograms(t, "sh", "redis-cli"), server)...))
	w.redis = imagetest.Put(registry, "redis", v1.Config{Cmd: []string{"redis-server"}, WorkingDir: "/data", User: "999"},
		imagetest.Layer(t, imagetest.HostPrograms(t, "redis-server")...))
	w.Set(t, "image.offered", w.app+","+w.redis)
	w.id = w.Sandbox(t, client.CreateRequest{
		Image: w.app, MemoryMB: 512, Env: map[string]string{"GIVEN": "request"}, Profile: client.ProfileOffline,
		Services: map[string]int{"web": 80, "db": 6379, "ui": 80},
		WaitFor:  []client.Wait{{Service: "web", HTTP: "/who"}, {Service: "db"}, {Service: "ui", HTTP: "/"}},
		Sidecars: []client.Sidecar{
			{Name: "db", Image: w.redis, Env: map[string]string{"LANG": "C"}},
			{Name: "ui", Image: w.app, Env: map[string]string{"GIVEN": "sidecar"}, Cwd: "/tmp"},
		},
	}).ID

	t.Run("sidecars", w.sidecars)
	t.Run("MCP", w.mcp)
	t.Run("browser", w.browser)
	t.Run("takeover", w.takeover)
	t.Run("life", w.life)
	t.Run("failure", w.failure)
}

func (w *world) link(t *testing.T, maker *client.Client, ref, service string) *client.ServiceLink {
	link, err := maker.ServiceLink(t.Context(), ref, service, client.ServiceLinkRequest{})
	require.NoError(t, err)
	return link
}

// headers adds a link's to every request.
type headers map[string]string

func (h headers) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, value := range h {
		r.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(r)
}

func open(t *testing.T, link *client.ServiceLink, path string) *http.Response {
	t.Helper()
	answer, err := (&http.Client{Transport: headers(link.Headers), Timeout: patience}).Get(link.URL + path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = answer.Body.Close() })
	return answer
}

func get(t *testing.T, link *client.ServiceLink, path string) string {
	t.Helper()
	body, err := io.ReadAll(open(t, link, path).Body)
	require.NoError(t, err)
	return string(body)
}

// stream opens an event stream, and returns a check that it has been cut.
func stream(t *testing.T, link *client.ServiceLink) (cut func()) {
	events := bufio.NewReader(open(t, link, "/events").Body)
	line, err := events.ReadString('\n')
	require.Equal(t, "data: tick\n", line, err)
	return func() {
		_, err := io.ReadAll(events)
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	}
}

func (w *world) cli(t *testing.T, args ...string) string {
	cmd := exec.CommandContext(t.Context(), w.Program, args...)
	cmd.Env = w.Env
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return string(failed.Stderr)
	}
	require.NoError(t, err)
	return strings.TrimSpace(string(out))
}

// ask is Redis's own client, on the host.
func ask(t *testing.T, address string, command ...string) string {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	out, _ := exec.CommandContext(ctx, "redis-cli", append([]string{"-u", "redis://" + address}, command...)...).CombinedOutput()
	return strings.TrimSpace(string(out))
}

func (w *world) sidecars(t *testing.T) {
	web, ui := w.link(t, w.Agent, w.id, "web"), w.link(t, w.Agent, w.id, "ui")
	require.Equal(t, "belljar 1000 /app image request", get(t, web, "/who"))
	require.Equal(t, "ui 1000 /tmp image sidecar", get(t, ui, "/who"))
	require.Equal(t, "OK\nPONG\n", w.Run(t, w.id, "redis-cli -h db set city 京都; redis-cli -h DB ping; ! redis-cli ping"))
	redis, err := w.Agent.Process(t.Context(), w.id, "db", client.ProcessOptions{})
	require.NoError(t, err)
	require.Contains(t, redis.Stdout, "Ready to accept connections")
	require.Contains(t, w.Run(t, w.id, `for p in /proc/[0-9]*; do read c <$p/comm && [ $c = redis-server ] && while read l; do echo $l; done <$p/status; done; true`), "Uid: 999 999 999 999")

	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "outside") }))
	defer site.Close()
	forward := w.cli(t, "forward", w.id, "ui")
	_, err = w.Owner.SetNetwork(t.Context(), w.id, client.Network{
		Allow: []string{"a.test", "own.test"},
		Hosts: map[string]string{"a.test:80": site.Listener.Addr().String(), "b.test:80": site.Listener.Addr().String(), "own.test:80": forward},
	})
	require.NoError(t, err)
	for from, cases := range map[*client.ServiceLink]map[string]string{
		web: {"http://ui/who": "^200 ui ", "http://main/who": "^200 belljar "},
		ui: {
			"http://main/who": "^200 belljar ", "http://ui/who": "^200 ui ", "http://a.test": "^200 outside$",
			"http://b.test": "^403 ", "https://b.test": "^403 ", "http://own.test": "^403 ",
		},
	} {
		for target, want := range cases {
			require.Regexp(t, want, get(t, from, "/fetch?url="+url.QueryEscape(target)), target)
		}
	}
	require.Contains(t, get(t, w.link(t, w.Agent, w.id, "81"), "/"), "Nothing in the sandbox listens on port 81")
}

func (w *world) takeover(t *testing.T) {
	web := w.link(t, w.Agent, w.id, "web")
	cut := stream(t, web)
	require.NoError(t, w.Owner.TakeOver(t.Context(), w.id))
	cut()
	require.Equal(t, http.StatusLocked, open(t, web, "/who").StatusCode)
	frozen := func() {
		conn, err := net.Dial("tcp", w.cli(t, "forward", w.id, "db"))
		require.NoError(t, err)
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		_, _ = io.WriteString(conn, "PING\r\n")
		_, err = conn.Read(make([]byte, 1))
		require.ErrorContains(t, err, "timeout", "an agent's sidecar is frozen")
	}
	frozen()
	require.NoError(t, w.Owner.HandBack(t.Context(), w.id))

	cut = stream(t, web)
	require.Equal(t, "Revoked "+web.ID+".", w.cli(t, "link", w.id, "--revoke", web.ID))
	cut()
	require.Equal(t, http.StatusUnauthorized, open(t, web, "/who").StatusCode)
}

func (w *world) life(t *testing.T) {
	ctx, db, web := t.Context(), w.cli(t, "forward", w.id, "db:6379"), w.link(t, w.Agent, w.id, "web")
	require.Equal(t, "京都", ask(t, db, "get", "city"))
	require.Equal(t, "OK", ask(t, db, "save"))
	require.Equal(t, "OK", ask(t, db, "set", "unsaved", "kept"))

	cut := stream(t, web)
	_, err := w.Agent.Suspend(ctx, w.id)
	require.NoError(t, err)
	cut()
	require.Contains(t, get(t, web, "/who"), "is suspended")
	_, err = w.Agent.Resume(ctx, w.id)
	require.NoError(t, err)
	require.Equal(t, "kept", ask(t, db, "get", "unsaved"))

	_, err = w.Boot(client.CreateRequest{From: w.id, Command: &client.Command{Line: "true"}})
	require.ErrorContains(t, err, "has its command")
	w.forkLivesOnTraffic(t)

	// The restart finds the saved data, and leaves the agent's programs frozen for the owner.
	require.NoError(t, w.Owner.TakeOver(ctx, w.id))
	_, err = w.Owner.Restart(ctx, w.id)
	require.NoError(t, err)
	require.Equal(t, "1\n", w.Run(t, w.id, "read frozen </sys/fs/cgroup/work/jobs/agents/cgroup.freeze; echo $frozen"))
	require.NoError(t, w.Owner.HandBack(ctx, w.id))
	require.Equal(t, "京都\n\n", w.Run(t, w.id, "redis-cli -h db --raw get city; redis-cli -h db get unsaved"))
	require.Equal(t, "京都", ask(t, db, "get", "city"))
}

// forkLivesOnTraffic uses the fork through one connection alone, and then only holds that open.
func (w *world) forkLivesOnTraffic(t *testing.T) {
	const idleS = 2
	fork := w.Sandbox(t, client.CreateRequest{From: w.id, IdleS: new(idleS)})
	forward, err := w.Owner.Forward(t.Context(), fork.ID, client.ForwardRequest{Service: "db"})
	require.NoError(t, err)
	conn, err := net.Dial("tcp", forward.Address)
	require.NoError(t, err)
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	replies := bufio.NewReader(conn)
	for n := range 5 * (idleS + 1) {
		_, _ = io.WriteString(conn, "APPEND unsaved .\r\n")
		reply, err := replies.ReadString('\n')
		require.Equal(t, ":"+strconv.Itoa(len("kept.")+n)+"\r\n", reply, err)
		time.Sleep(200 * time.Millisecond)
	}
	_, err = replies.ReadByte()
	require.ErrorContains(t, err, "reset")
	require.Equal(t, "kept\n", w.Run(t, w.id, "redis-cli -h db get unsaved"))
}

func (w *world) failure(t *testing.T) {
	for _, req := range []client.CreateRequest{{Root: true}, {Sidecars: []client.Sidecar{{Image: w.redis, Root: true}}}} {
		_, err := w.Boot(req)
		require.True(t, client.IsCode(err, client.CodeForbidden), err)
	}
	_, err := w.Agent.CreateAsync(t.Context(), client.CreateRequest{Sidecars: []client.Sidecar{{Image: w.redis + "-other"}}})
	require.Error(t, err, "the owner has not approved it")

	said := w.cli(t, "up", "broken", "--image", w.app, "--memory-mb", "512", "--wait-for", "80,1h", "--command-root",
		"--command", "while read l; do case $l in Uid*) echo $l; esac; done </proc/self/status; echo no config >&2; exit 3")
	require.Contains(t, said, "The command exited with status 3 before the services were ready.\n  Its output ends:\n  Uid: 0 0 0 0\n  no config\n")
	require.NotContains(t, w.Log(), "no config")
	_, err = w.Owner.Get(t.Context(), "broken")
	require.True(t, client.IsCode(err, client.CodeNotFound), err)
}
