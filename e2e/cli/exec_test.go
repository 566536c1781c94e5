//go:build guest && unix

package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"belljar/app/client"
)

func TestExec(t *testing.T) {
	useBox(t)
	p := belljar(t, "exec", "--", "echo out; echo err >&2; exit 3").exits(3)
	equal(t, p.stdout.String(), "out\n")
	equal(t, p.stderr.String(), "err\n")
	equal(t, ok(t, "exec", "box", "printf", "%s|", "a b", "$(x)", "--json"), "a b|$(x)|--json|")
	equal(t, ok(t, "exec", "box", "--cwd", "/tmp", "-e", "A=1,2", "--", "echo $PWD $A"), "/tmp 1,2\n")
	equal(t, belljar(t, "exec", "-i", "--", "cat").withInput("\xff\x00\r\n").exits(0).stdout.String(), "\xff\x00\r\n")
	equal(t, okJSON[client.ExecResult](t, "exec", "--", "echo é").Stdout, "é\n")
	equal(t, belljar(t, "exec", "--timeout", "3s", "--", "echo hi; sleep 60").exits(124).stdout.String(), "hi\n")
	contains(t, belljar(t, "exec", "--", "no-such-program", "x").exits(125).stderr.String(), "no-such-program")

	endless := belljar(t, "exec", "-i", "--", "cat")
	zeros, err := os.Open("/dev/zero")
	must(t, err)
	defer zeros.Close()
	endless.Stdin = zeros
	contains(t, endless.exits(125).stderr.String(), "request_bytes")
}

func TestCtrlCEndsAStreamingCommand(t *testing.T) {
	useBox(t)
	p := belljar(t, "exec", "--", "echo pid $$; exec sleep 500").start()
	p.stdout.await(t, "\n")
	must(t, p.Process.Signal(os.Interrupt))
	pid := strings.Fields(p.exits(130).stdout.String())[1]
	eventually(t, "the command to end", func() (string, bool) {
		seen := ok(t, "exec", "--", "test -e /proc/"+pid+" || echo gone")
		return seen, seen == "gone\n"
	})
}

func TestBackground(t *testing.T) {
	useBox(t)
	id := strings.TrimSpace(ok(t, "exec", "-d", "--", "echo begun; sleep 500"))
	eventually(t, "its output", func() (string, bool) {
		p := belljar(t, "process", "read", id).exits(0)
		contains(t, p.stderr.String(), "still running")
		return p.stdout.String(), p.stdout.String() == "begun\n"
	})
	ok(t, "process", "stop", "box", id)
	equal(t, okJSON[client.Process](t, "process", "read", id).Running, false)
}

func TestShellOnATerminal(t *testing.T) {
	useBox(t)
	shell := belljar(t, "shell")
	terminal := shell.onTerminal(100, 30)
	press := func(keys string) {
		_, err := terminal.WriteString(keys)
		must(t, err)
	}
	shell.stdout.await(t, "$ ")
	raw, err := term.GetState(int(terminal.Fd()))
	must(t, err)
	press("stty size\r")
	shell.stdout.await(t, "30 100")
	must(t, pty.Setsize(terminal, &pty.Winsize{Cols: 120, Rows: 40}))
	press("while :; do stty size; sleep 0.2; done\r")
	shell.stdout.await(t, "40 120")

	// Ctrl-C is the guest's, not ours.
	prompts := strings.Count(shell.stdout.String(), "$ ")
	eventually(t, "a prompt", func() (string, bool) {
		press("\x03")
		return shell.stdout.String(), strings.Count(shell.stdout.String(), "$ ") > prompts
	})
	eventually(t, "the shell to read", func() (string, bool) {
		press("echo $((6*7))é\r")
		return shell.stdout.String(), strings.Contains(shell.stdout.String(), "42é")
	})
	press("exit 9\r")
	shell.exits(9)
	after, err := term.GetState(int(terminal.Fd()))
	must(t, err)
	equal(t, *after != *raw, true)
}

func TestShellOnAPipe(t *testing.T) {
	useBox(t)
	contains(t, belljar(t, "shell").withInput("echo $((6*7))\n").exits(0).stdout.String(), "42")
}
