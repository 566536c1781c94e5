//go:build guest && linux

package tray

import (
	"archive/zip"
	"image"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

// pressLast clicks the last button of a page.
func (p *person) pressLast(window image.Rectangle) { p.click(window, -45, -32) }

func (p *person) key(window image.Rectangle, name string) {
	p.click(window, -3, 3)
	p.xdotool("key", name)
}

// awaitNextDaemon returns once another daemon than that one answers.
func (s *session) awaitNextDaemon(pid int) {
	s.t.Helper()
	eventually(s.t, "the next daemon", func() bool {
		c, err := client.Connect(s.t.Context(), client.Options{Home: s.home})
		if err == nil {
			c.Close()
		}
		return err == nil && s.daemonPID() != pid
	})
}

func TestFromTheFirstRunToQuit(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	marker := filepath.Join(s.home, "welcomed")
	must(t, os.Remove(marker))
	s.startPanel()
	// This way its guests end with the test, however that ends.
	s.firstLine(filepath.Join(s.bin, "belljar"), "serve", "--listen", ":0")
	p := s.tray()
	eventually(t, "the trial", func() bool { return len(s.sandboxes()) == 1 })
	eventually(t, "Cancel to work", func() bool {
		window := p.open(1)
		p.save("first-run-preparing")
		p.pressLast(window)
		return within(2*time.Second, func() bool { return len(s.sandboxes()) == 0 })
	})
	require.NoFileExists(t, marker)
	p.key(p.look(1, "first-run-paused"), "Escape")
	p.open(0)

	s.tray().seesTrayExit()
	p.open(1)
	eventually(t, "the end of the first run", func() bool { _, err := os.Stat(marker); return err == nil })
	p.click(p.look(1, "first-run-ready"), 110, 175)
	s.wantLinks(1)
	demo := s.sandboxes()
	require.Len(t, demo, 1)
	tasks, err := s.daemon().Tasks(t.Context(), demo[0].ID)
	must(t, err)
	require.True(t, tasks.Tasks[0].Scripted)
	p.key(p.look(1, "first-run-demo"), "Escape")
	p.open(0)

	machine := s.machinePID()
	p.choose("Quit")
	p.answer("quit", lastButton)
	p.seesTrayExit()
	s.wantNoDaemon()
	require.Error(t, syscall.Kill(machine, 0), "the VM outlived Quit")
}

func TestTheDaemonComesAndGoes(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	told := s.takeNotifications()
	p := s.tray()
	p.look(1, "no-panel")
	s.startPanel()
	p.sees("No sandboxes", idle)
	p.key(p.open(1), "Escape")
	p.open(0)
	s.tray().seesTrayExit()
	p.key(p.look(1, "second-launch"), "Escape")
	p.open(0)

	kill := func() {
		pid := s.daemonPID()
		must(t, syscall.Kill(pid, syscall.SIGKILL))
		s.awaitNextDaemon(pid)
		p.sees("stopped unexpectedly", trouble)
	}
	kill()
	require.Equal(t, []string{"Belljar stopped unexpectedly"}, told.shown())
	_, err := s.daemon().CreateAsync(t.Context(), client.CreateRequest{Name: "taxes"})
	must(t, err)
	p.sees("taxes", trouble)
	kill()
	p.click(p.look(1, "daemon-died"), -150, -32)
	s.savesAReport(p)

	must(t, s.daemon().Quit(t.Context()))
	p.sees("Belljar is not running", trouble)
	p.settle()
	s.wantNoDaemon()
	p.choose("Start Belljar")
	s.awaitNextDaemon(0)

	must(t, p.tray.Process.Signal(syscall.SIGTERM))
	p.seesTrayExit()
	s.daemon()
}

func (s *session) savesAReport(p *person) {
	eventually(s.t, "the report's window", func() bool { windows := p.windows(false); return len(windows) == 1 && windows[0].Dy() > 300 })
	p.key(p.look(1, "report"), "Return")
	eventually(s.t, "the self-test", func() bool { return p.open(1).Dy() == 300 })
	p.pressLast(p.look(1, "report-saving"))
	var saved []string
	eventually(s.t, "the report", func() bool {
		saved, _ = filepath.Glob(filepath.Join(s.dir, "belljar-report-*.zip"))
		return len(saved) == 1
	})
	archive, err := zip.OpenReader(saved[0])
	must(s.t, err)
	defer archive.Close()
	log, err := fs.ReadFile(archive, "logs/belljar.log")
	must(s.t, err)
	require.Contains(s.t, string(log), "msg=created")
	require.NotContains(s.t, string(log), "taxes")
	p.key(p.look(1, "report-saved"), "Escape")
	p.open(0)
}

func TestAnEarlierDaemonIsReplaced(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.startPanel()
	must(t, s.command(filepath.Join(s.bin, "belljar"), "ls").Run())
	_, err := s.daemon().CreateAsync(t.Context(), client.CreateRequest{Name: "taxes"})
	must(t, err)
	earlier := s.daemonPID()
	// The new installation is the same programs, under another version.
	s.write("new/belljar", "#!/bin/sh\n[ \"$1\" = version ] && exec echo '{\"version\":\"next\"}'\nexec '"+s.bin+"/belljar' \"$@\"\n")
	program := filepath.Join(s.dir, "new", "belljar-tray")
	must(t, s.command("cp", filepath.Join(s.bin, "belljar-tray"), program).Run())

	p := s.startTray(program)
	p.look(1, "update")
	require.Equal(t, earlier, s.daemonPID())
	p.answer("update", lastButton)
	s.awaitNextDaemon(earlier)
	p.sees("No sandboxes", idle)
}

func TestWithoutABusTheWindowStandsIn(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	cmd := s.command(filepath.Join(s.bin, "belljar-tray"))
	cmd.Env = append(cmd.Environ(), "DISPLAY=")
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), "DISPLAY is not set") {
		t.Errorf("%v: %s", cmd.ProcessState, out)
	}
	s.env = append(s.env, "DBUS_SESSION_BUS_ADDRESS=unix:path="+s.dir+"/none")
	p := s.tray()
	s.awaitNextDaemon(0)
	p.key(p.look(1, "no-bus"), "Escape")
	p.seesTrayExit()
	s.wantNoDaemon()
}

func TestRemovingBelljarAsksBeforeItDeletes(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	// Only the standard home is ever deleted.
	s.home = filepath.Join(s.dir, ".local/share/belljar")
	s.env = append(s.env, "BELLJAR_HOME=")
	s.write(".local/share/belljar/welcomed", "")
	s.write(".config/autostart/belljar.desktop", "")
	p := s.tray()
	s.awaitNextDaemon(0)
	window := p.look(1, "before-removal")
	p.key(window, "ctrl+9")
	askToDelete := func() image.Rectangle {
		p.click(p.look(1, "general"), 546, 385)
		question := p.look(2, "remove")
		p.click(question, 100, -70)
		p.pressLast(question)
		eventually(t, "the second question", func() bool { windows := p.windows(false); return len(windows) == 2 && windows[1] != question })
		return p.look(2, "remove-data")
	}
	p.key(askToDelete(), "Escape")
	p.open(1)
	s.daemon()

	p.pressLast(askToDelete())
	eventually(t, "the data to go", func() bool { _, err := os.Stat(s.home); return err != nil })
	p.pressLast(p.look(2, "removed"))
	p.seesTrayExit()
	require.NoDirExists(t, s.home)
	require.NoFileExists(t, filepath.Join(s.dir, ".config/autostart/belljar.desktop"))
}
