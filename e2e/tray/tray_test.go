//go:build guest && linux

// Package tray tests the real belljar-tray in Xfce's panel.
package tray

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"belljar/app/client"
	"belljar/e2e/rig"
)

// session is a desktop whose user has a new home, and no daemon yet.
type session struct {
	*desktop
	home, bin string
}

func newSession(t *testing.T) *session {
	s := &session{desktop: newDesktop(t), home: t.TempDir(), bin: programs(t)}
	s.env = append(s.env, "BELLJAR_HOME="+s.home, "BELLJAR_IMAGES="+rig.Images(t))
	// So that the note on isolation is there whatever this machine can do.
	must(t, os.WriteFile(filepath.Join(s.home, "config.toml"), []byte("accelerator = \"tcg\"\n\n[limits]\ntemplates = 0\n"), 0o600))
	must(t, os.WriteFile(filepath.Join(s.home, "welcomed"), nil, 0o600))
	t.Cleanup(func() { _ = s.command(filepath.Join(s.bin, "belljar"), "quit").Run() })
	return s
}

// programs is the folder that holds the tray, beside the daemon that it starts.
func programs(t *testing.T) string {
	bin := rig.Bin(t)
	if os.Getenv("BELLJAR_TEST_BIN") == "" {
		build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", bin, "belljar/ui/cmd/belljar-tray")
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("building the tray: %v\n%s", err, out)
		}
	}
	return bin
}

func (s *session) tray() *person { return s.startTray(filepath.Join(s.bin, "belljar-tray")) }

func (s *session) daemon() *client.Client {
	c, err := client.Connect(s.t.Context(), client.Options{Home: s.home})
	must(s.t, err)
	s.t.Cleanup(c.Close)
	return c
}

func (s *session) sandboxes() []client.Sandbox {
	list, err := s.daemon().List(s.t.Context())
	must(s.t, err)
	return list.Sandboxes
}

func (s *session) daemonPID() int {
	data, err := os.ReadFile(filepath.Join(s.home, "endpoint.json"))
	must(s.t, err)
	var endpoint struct{ PID int }
	must(s.t, json.Unmarshal(data, &endpoint))
	return endpoint.PID
}

func (s *session) wantLinks(n int) {
	s.t.Helper()
	eventually(s.t, "the browser", func() bool { return len(s.opened()) == n })
	if link := s.opened()[n-1]; !strings.HasPrefix(link, s.daemon().URL()) || !strings.Contains(link, "#ticket=") {
		s.t.Errorf("the browser got %q", link)
	}
}

func (s *session) wantNoDaemon() {
	s.t.Helper()
	if _, err := client.Connect(s.t.Context(), client.Options{Home: s.home}); !errors.Is(err, client.ErrNotRunning) {
		s.t.Errorf("want no daemon, got %v", err)
	}
}

// machinePID is that of the only VM of this session's daemon.
func (s *session) machinePID() int {
	out, err := s.command("ps", "-o", "pid=", "--ppid", strconv.Itoa(s.daemonPID())).Output()
	must(s.t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(out)))
	must(s.t, err)
	return pid
}
