// Package saving tests checkpoints, forks, rollback and suspend to disk in a real
// daemon on fake machines, which can fail at every step.
package saving

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/daemon"
	"belljar/app/home"
	images "belljar/app/image"
	"belljar/app/settings"
	"belljar/assets/recipes"
	"belljar/hypervisor"
)

const (
	homeVariable = "BELLJAR_FAKE_HOME"
	screenSide   = 480
)

// TestMain is also the daemon.
func TestMain(m *testing.M) {
	dir := os.Getenv(homeVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	err := daemon.Run(context.Background(), daemon.Options{
		Home: dir, Listen: ":0", GuestAgent: os.DevNull, Ready: func(url string) { fmt.Println(url) },
		Backends: []hypervisor.Backend{&backend{name: "forks", home: dir}, &backend{name: "pauses", home: dir}},
	})
	if err != nil {
		panic(err)
	}
}

type site struct {
	*testing.T
	ctx          context.Context
	home         home.Home
	cmd          *exec.Cmd
	url          string
	owner, agent *client.Client
}

func must[T any](value T, err error) func(require.TestingT) T {
	return func(t require.TestingT) T {
		t.(interface{ Helper() }).Helper()
		require.NoError(t, err)
		return value
	}
}

func errorOf[T any](_ T, err error) error { return err }

func newSite(t *testing.T) *site { return siteIn(t, t.TempDir()) }

func siteIn(t *testing.T, dir string) *site {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	s := &site{T: t, ctx: ctx, home: home.Home(dir)}
	s.put("config.toml", fmt.Sprintf("limits.templates = 0\nsecrets.store = 'file'\ncapacity = {memory_mb = 65536, disk_reserve_mb = 0, disk_percent = 0}\n"+
		"default = {screen_width = %d, screen_height = %[1]d}\n", screenSide))
	digest := strings.Repeat("a", 64)
	manifest := images.Image{Version: 1, Name: "linux", Digest: "sha256:" + digest, OS: "linux", Arch: runtime.GOARCH, Recipe: must(recipes.Load("linux"))(t).Hash()}
	for name, text := range map[string]string{"image.json": string(must(json.Marshal(manifest))(t)), "root.ext4": "", "kernel": "", "modules.cpio": ""} {
		s.put("images/sha256-"+digest+"/"+name, text)
	}
	s.start()
	t.Cleanup(func() { s.kill(); cancel() })
	return s
}

func (s *site) put(name, text string) {
	path := filepath.Join(s.home.Dir(), name)
	require.NoError(s, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(s, os.WriteFile(path, []byte(text), 0o600))
}

func (s *site) glob(pattern string) []string {
	return must(filepath.Glob(filepath.Join(s.home.Dir(), pattern)))(s)
}

func (s *site) set(key string, value any) {
	require.NoError(s, settings.Set(s.home.Config(), key, fmt.Sprint(value)))
}

func (s *site) start() {
	s.cmd = exec.Command(os.Args[0])
	s.cmd.Env, s.cmd.Stderr = []string{homeVariable + "=" + s.home.Dir(), "HOME=" + s.home.Dir()}, os.Stderr
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out := must(s.cmd.StdoutPipe())(s)
	require.NoError(s, s.cmd.Start())
	must(fmt.Fscanln(out, &s.url))(s)
	s.owner = client.New(s.url, must(home.ReadText(s.home.OwnerToken()))(s))
	s.agent = client.New(s.url, must(home.ReadText(s.home.AgentToken()))(s))
}

func (s *site) kill() {
	_, _ = s.cmd.Process.Kill(), s.cmd.Wait() // It may have ended already.
}

func (s *site) crash() {
	s.kill()
	s.start()
}

func (s *site) quitAndStart() {
	require.NoError(s, s.owner.Quit(s.ctx))
	require.NoError(s, s.cmd.Wait())
	s.start()
}

// box makes a sandbox that agents may use, with the word "first".
func (s *site) box(req client.CreateRequest) *client.Sandbox {
	req.Name, req.Agents = "box", true
	made := must(s.owner.Create(s.ctx, req))(s)
	s.exec("box", "first")
	return made
}

func (s *site) exec(ref, command string) (m memory) {
	s.Helper()
	require.NoError(s, json.Unmarshal([]byte(must(s.owner.Exec(s.ctx, ref, client.ExecRequest{Command: command}))(s).Stdout), &m))
	return m
}

// words are those in a sandbox's memory and on its disk.
func (s *site) words(ref string) string {
	s.Helper()
	m := s.exec(ref, "read")
	return m.Word + " " + m.Disk
}

func (s *site) get(ref string) *client.Sandbox { return must(s.owner.Get(s.ctx, ref))(s) }

func (s *site) checkpoint(c *client.Client, ref, name string) *client.Checkpoint {
	s.Helper()
	return must(c.CreateCheckpoint(s.ctx, ref, client.CheckpointRequest{Name: name}))(s)
}

func (s *site) fork(c *client.Client, from string) *client.Sandbox {
	s.Helper()
	return must(c.Create(s.ctx, client.CreateRequest{From: from}))(s)
}

func (s *site) listed(c *client.Client) (names []string) {
	for _, checkpoint := range must(c.Checkpoints(s.ctx, ""))(s).Checkpoints {
		names = append(names, checkpoint.Name)
	}
	return names
}

func (s *site) refused(err error, code, words string) {
	s.Helper()
	require.True(s, client.IsCode(err, code), "got %#v, want %s", err, code)
	require.ErrorContains(s, err, words)
}

func (s *site) timeline(ref string) string {
	var lines []string
	for _, event := range must(s.owner.Timeline(s.ctx, ref, client.TimelineQuery{}))(s).Events {
		lines = append(lines, event.Summary)
	}
	return strings.Join(lines, "\n")
}

func (s *site) await(what string, done func() bool) {
	s.Helper()
	require.Eventually(s, done, 30*time.Second, 10*time.Millisecond, what)
}
