//go:build guest && unix

package cli_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"belljar/app/client"
)

type upResult struct {
	client.Sandbox
	ViewerLink client.ViewerLink `json:"viewer_link"`
}

func names(t *testing.T) string {
	t.Helper()
	var names []string
	for _, s := range okJSON[client.SandboxList](t, "ls").Sandboxes {
		names = append(names, s.Name)
	}
	return strings.Join(names, " ")
}

func TestUpAndReuse(t *testing.T) {
	up := useBox(t)
	contains(t, up.stdout.String(), "box is ready.\n", "Viewer: http://127.0.0.1:", "#ticket=")
	contains(t, up.stderr.String(), "%] ")
	first := okJSON[client.Sandbox](t, "show")
	equal(t, strings.Contains(up.stderr.String(), "not hardware-isolated"), !first.HardwareIsolated)
	equal(t, strings.Contains(up.stderr.String(), "\x1b"), false)

	contains(t, belljar(t, "up", "box").exits(1).stderr.String(), "Error: ", "box")
	equal(t, ok(t, "suspend"), "box is suspended.\n")
	contains(t, ok(t, "ls"), "suspended")
	again := okJSON[upResult](t, "up", "--name", "BOX", "--reuse")
	equal(t, again.ID, first.ID)
	equal(t, again.Suspended, false)
	contains(t, again.ViewerLink.URL, "#ticket=")
}

func TestCtrlCCancelsACreate(t *testing.T) {
	before := names(t)
	up := belljar(t, "up", "cancelled", "--memory-mb", "512")
	terminal := up.onTerminal(100, 24)
	up.stdout.await(t, " %")
	_, err := terminal.WriteString("\x03")
	must(t, err)
	up.exits(130)
	equal(t, names(t), before)
}

func TestRunLeavesNothing(t *testing.T) {
	before := names(t)
	run := belljar(t, "run", "--memory-mb", "1024", "-i", "-e", "A=a,b", "--", `cat; echo " $A"; exit 7`).withInput("in").exits(7)
	equal(t, run.stdout.String(), "in a,b\n")
	equal(t, names(t), before)
}

func TestRunLeavesNothingWhenItsReaderGoes(t *testing.T) {
	before := names(t)
	r, w, err := os.Pipe()
	must(t, err)
	defer w.Close()
	must(t, r.Close())
	run := belljar(t, "run", "--memory-mb", "1024", "--", "yes")
	run.Stdout = w
	run.exits(128 + int(syscall.SIGPIPE))
	equal(t, names(t), before)
}

func TestLifetimeUpdateAndEvents(t *testing.T) {
	useBox(t)
	events := belljar(t, "events", "box", "--json").start()
	// There is no telling when it has begun to listen.
	eventually(t, "an event", func() (string, bool) {
		equal(t, okJSON[client.Sandbox](t, "update", "--agents").Agents, true)
		equal(t, okJSON[client.Sandbox](t, "update", "--agents=false").Agents, false)
		return events.stdout.String(), strings.Contains(events.stdout.String(), "\n")
	})
	must(t, events.Process.Signal(os.Interrupt))
	var event client.Event
	must(t, json.NewDecoder(strings.NewReader(events.exits(0).stdout.String())).Decode(&event))
	equal(t, event.Sandbox.Name, "box")

	equal(t, ok(t, "lifetime", "2h", "--on-expire", "suspend"), "box expires in 2h.\n")
	equal(t, ok(t, "lifetime", "box", "never"), "box does not expire.\n")
}

func TestView(t *testing.T) {
	useBox(t)
	dir := t.TempDir()
	opened := filepath.Join(dir, "opened")
	for _, opener := range []string{"xdg-open", "open"} {
		must(t, os.WriteFile(filepath.Join(dir, opener), []byte("#!/bin/sh\necho \"$1\" >> \"$OPENED\"\n"), 0o700))
	}
	view := func(display bool, flags ...string) string {
		p := belljar(t, append([]string{"view"}, flags...)...).withEnv("OPENED="+opened, "PATH="+dir)
		if display {
			p.withEnv("DISPLAY=pretend", "SSH_CONNECTION=")
		}
		return p.exits(0).stdout.String()
	}
	contains(t, view(false), "#ticket=")
	contains(t, view(true, "--no-open"), "#ticket=")
	link := view(true)
	eventually(t, "only the last link", func() (string, bool) {
		seen, _ := os.ReadFile(opened)
		return string(seen), string(seen) == link
	})

	watcher := okJSON[client.ViewerLink](t, "view", "box", "--view-only", "--ttl", "10m")
	page, err := http.Get(watcher.URL)
	must(t, err)
	defer page.Body.Close()
	equal(t, page.StatusCode, http.StatusOK)
	belljar(t, "view", "--view-only", "--files").exits(1)
	ok(t, "view", "--revoke", watcher.ID)
	belljar(t, "view", "--revoke", watcher.ID).exits(1)
}

func TestTheDaemonsOwnCommands(t *testing.T) {
	useBox(t)
	contains(t, strings.Join(strings.Fields(ok(t, "doctor")), " "), "qemu Available")
	contains(t, ok(t, "limits"), "request_bytes")
	contains(t, ok(t, "image", "ls"), "linux")
	contains(t, ok(t, "image", "build"), "The image linux is up to date")
	contains(t, ok(t, "__complete", "rm", "b"), "box\n")
	contains(t, ok(t, "__complete", "cp", "b"), "box:\n")

	agent := client.New(okJSON[map[string]string](t, "version")["daemon_url"], ok(t, "token", "create", "robot"))
	_, err := agent.List(t.Context())
	must(t, err)
	contains(t, ok(t, "token", "ls"), "robot")
	ok(t, "token", "rm", "robot")
	_, err = agent.List(t.Context())
	equal(t, client.IsCode(err, client.CodeUnauthorized), true)
}

func TestAPersistentSandboxOutlivesQuit(t *testing.T) {
	useBox(t)
	belljar(t, "cp", "-", ":kept").withInput("still here").exits(0)
	equal(t, ok(t, "quit"), "Belljar has stopped.\n")
	equal(t, ok(t, "quit"), "Belljar is not running.\n")
	daemon.Restart(t)
	contains(t, ok(t, "ls"), "suspended", "Belljar quit")
	contains(t, belljar(t, "exec", "--", "true").exits(125).stderr.String(), "Error: ", "Hint: ")
	equal(t, okJSON[client.Sandbox](t, "resize", "--cpus", "1").CPUs, 1)
	resume := belljar(t, "resume").exits(0)
	equal(t, resume.stdout.String(), "box is ready.\n")
	contains(t, resume.stderr.String(), "%] ")
	equal(t, ok(t, "exec", "--", "cat kept; nproc"), "still here1\n")
}

func TestManyCommandsStartOneDaemon(t *testing.T) {
	home := "BELLJAR_HOME=" + filepath.Join(t.TempDir(), "a new, hôme")
	defer belljar(t, "quit").withEnv(home).exits(0)
	var all []*process
	for range 5 {
		all = append(all, belljar(t, "ls", "--json").withEnv(home).start())
	}
	for _, p := range all {
		contains(t, p.exits(0).stdout.String(), `"sandboxes":[]`)
	}
	contains(t, belljar(t, "serve").withEnv(home).exits(1).stderr.String(), "already running")
}

func TestADaemonThatCannotStartIsQuoted(t *testing.T) {
	home := t.TempDir()
	must(t, os.WriteFile(filepath.Join(home, "config.toml"), []byte("accelerator = ["), 0o600))
	contains(t, belljar(t, "ls").withEnv("BELLJAR_HOME="+home).exits(1).stderr.String(), "could not start. config.toml, line 1", "\nHint: ")
}

func TestRmGoesOnAfterAFailure(t *testing.T) {
	before := names(t)
	ok(t, "up", "brief", "--no-wait", "--memory-mb", "512")
	rm := belljar(t, "rm", "missing", "brief").exits(1)
	contains(t, rm.stderr.String(), "missing")
	equal(t, rm.stdout.String(), "Deleted brief.\n")
	equal(t, names(t), before)
}
