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
	"syscall"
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

func TestASandboxFromNewToDelete(t *testing.T) {
	s := newSession(t)
	s.startPanel()
	p := s.tray()
	p.sees("No sandboxes", idle)

	p.choose("New sandbox")
	s.wantLinks(1)
	sandbox := s.sandboxes()[0]
	if sandbox.Phase == client.Ready || sandbox.OnExpire != "suspend" {
		t.Errorf("want the viewer before the boot ends, and suspension on expiry: %+v", sandbox)
	}
	p.sees(sandbox.Name+" – ready, not hardware-isolated", busy)

	p.choose(sandbox.Name, "View")
	s.wantLinks(2)
	s.write("no-browser", "")
	p.choose(sandbox.Name, "View")
	p.answer("no-browser", lastButton)

	p.choose(sandbox.Name, "Suspend")
	p.sees("– suspended", idle)
	p.choose(sandbox.Name, "Resume")
	p.sees("– ready", busy)

	s.checkpointsAndRollsBack(p, sandbox)

	p.choose(sandbox.Name, "Delete")
	p.answer("delete", cancelButton)
	p.choose("Quit")
	p.answer("quit", cancelButton)
	if now := s.sandboxes(); len(now) != 1 || now[0].Phase != client.Ready {
		t.Fatalf("after cancelling twice: %+v", now)
	}
	p.choose(sandbox.Name, "Delete")
	p.answer("delete", lastButton)
	p.sees("No sandboxes", idle)

	p.choose("Quit")
	p.seesTrayExit()
	s.wantNoDaemon()
}

func (s *session) checkpointsAndRollsBack(p *person, sandbox client.Sandbox) {
	c, ctx := s.daemon(), s.t.Context()
	run := func(command string) string {
		result, err := c.Exec(ctx, sandbox.ID, client.ExecRequest{Command: command})
		if err != nil {
			return err.Error()
		}
		return result.Stdout
	}
	_, err := c.CreateCheckpoint(ctx, sandbox.ID, client.CheckpointRequest{Name: "older"})
	must(s.t, err)
	run("echo before > /tmp/word")
	p.choose(sandbox.Name, "Checkpoint")
	eventually(s.t, "the checkpoint", func() bool {
		list, err := c.Checkpoints(ctx, sandbox.ID)
		return err == nil && len(list.Checkpoints) == 2
	})
	run("echo after > /tmp/word")
	p.choose(sandbox.Name, "Roll back")
	p.answer("roll-back", lastButton)
	eventually(s.t, "the rollback", func() bool { return run("cat /tmp/word") == "before\n" })
}

func TestAFailedSandboxAndQuitting(t *testing.T) {
	s := newSession(t)
	s.startPanel()
	p := s.tray()
	p.sees("No sandboxes", idle)

	sandbox, err := s.daemon().Create(t.Context(), client.CreateRequest{Name: "my_own_desk"})
	must(t, err)
	p.sees("my__own__desk – ready", busy) // The panel draws two underscores as one.
	must(t, syscall.Kill(s.machinePID(), syscall.SIGKILL))
	p.sees("– failed", trouble)
	sandbox, err = s.daemon().Get(t.Context(), sandbox.ID)
	must(t, err)
	if menu := strings.ReplaceAll(p.menu().String(), "\n", " "); sandbox.StopReason == "" || !strings.Contains(menu, sandbox.StopReason) {
		t.Errorf("want %q in %q", sandbox.StopReason, menu)
	}

	p.choose("my__own__desk", "Resume")
	p.sees("– ready", busy)
	machine := s.machinePID()
	p.choose("Quit")
	p.answer("quit", lastButton)
	p.seesTrayExit()
	s.wantNoDaemon()
	if syscall.Kill(machine, 0) == nil {
		t.Error("the VM outlived Quit")
	}
}

func TestTheDaemonComesAndGoes(t *testing.T) {
	s := newSession(t)
	s.env = append(s.env, "BELLJAR_DEFAULT_RUNTIME=hcs")
	p := s.tray()
	p.answer("no-panel", lastButton)
	s.startPanel()
	p.sees("No sandboxes", idle)
	s.tray().seesTrayExit()

	p.choose("New sandbox")
	p.answer("refused", lastButton)
	if len(s.opened()) > 0 {
		t.Error("a viewer opened for a sandbox that was refused")
	}

	must(t, syscall.Kill(s.daemonPID(), syscall.SIGKILL))
	p.sees("Belljar is not running", trouble)
	p.choose("Start Belljar")
	p.sees("No sandboxes", idle)

	must(t, s.daemon().Quit(t.Context()))
	p.sees("Belljar is not running", trouble)
	s.wantNoDaemon()
	must(t, s.command(filepath.Join(s.bin, "belljar"), "doctor").Run())
	p.sees("No sandboxes", idle)

	must(t, p.tray.Process.Signal(syscall.SIGTERM))
	p.seesTrayExit()
	s.daemon()
}

func TestNoDesktopIsAClearError(t *testing.T) {
	d := newDesktop(t)
	for setting, want := range map[string]string{
		"DISPLAY=": "DISPLAY is not set",
		"DBUS_SESSION_BUS_ADDRESS=unix:path=" + d.dir + "/none": "D-Bus session",
	} {
		cmd := d.command(filepath.Join(programs(t), "belljar-tray"))
		cmd.Env = append(cmd.Environ(), setting)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), want) {
			t.Errorf("%s: %v: %s", setting, cmd.ProcessState, out)
		}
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
