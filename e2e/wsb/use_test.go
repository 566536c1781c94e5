//go:build guest && linux && amd64

package wsb

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"belljar/app/client"
	"belljar/e2e/rig"
)

func commands(g guest) {
	g.prints(`echo "%GREETING%"& echo two`, "\"grüß dich\"\r\ntwo\r\n")
	awkward := []string{`a b`, `"`, `c:\dir\`, ``, `%GREETING%`, `日本語`}
	result := g.exec(client.ExecRequest{
		Argv: append([]string{"../probe", "echo"}, awkward...), Cwd: "~/AppData", Env: map[string]string{"greeting": "hi"}, Stdin: strings.Repeat("in", 100_000),
	})
	if want := fmt.Sprintf("%q hi AppData", awkward); result.Stderr != want || result.Stdout != strings.Repeat("in", 100_000) || result.ExitCode != 7 {
		g.Errorf("got %d, %q and %d bytes; want %q", result.ExitCode, result.Stderr, len(result.Stdout), want)
	}
	if result := g.exec(client.ExecRequest{Argv: []string{"CMD", "/c", "exit", "3"}}); result.ExitCode != 3 {
		g.Errorf("got %+v", *result)
	}
	for words, req := range map[string]client.ExecRequest{
		"not_found no program":     {Argv: []string{"nosuchprogram"}},
		"invalid working folder":   {Command: "cd", Cwd: "nowhere"},
		"invalid one line":         {Command: "echo a\necho b"},
		"too_large 8,000 characte": {Command: "echo " + strings.Repeat("a", 9000)},
	} {
		_, err := daemon.Agent.Exec(g.Context(), g.id, req)
		code, words, _ := strings.Cut(words, " ")
		fails(g, err, code, words)
	}
}

// ticking reports whether a `probe tick` is adding to its file.
func (g guest) ticking(name string) bool {
	before, _ := g.get(name)
	time.Sleep(400 * time.Millisecond)
	after, _ := g.get(name)
	return len(after) > len(before)
}

func (g guest) awaitTicking(name string) {
	g.Helper()
	g.becomes("true", func() (string, error) { return fmt.Sprint(g.ticking(name)), nil })
}

func jobs(g guest) {
	result := g.exec(client.ExecRequest{Command: "probe leave orphan& probe tick parent", TimeoutS: new(3.0)})
	if _, err := g.get("orphan"); err != nil || !result.TimedOut || !strings.Contains(result.Stdout, "left") || g.ticking("orphan") || g.ticking("parent") {
		g.Errorf("a time-out left something running: %+v, %v", *result, err)
	}

	// What a command leaves behind runs on, though it holds the command's output open.
	started, err := daemon.Agent.ExecBackground(g.Context(), g.id, client.ExecRequest{Command: "probe leave stays"})
	g.check(err)
	g.becomes("false left\n", func() (string, error) {
		p, err := daemon.Agent.Process(g.Context(), g.id, started.ID, client.ProcessOptions{})
		if err != nil {
			return "", err
		}
		return fmt.Sprint(p.Running, " ", p.Stdout), nil
	})
	g.awaitTicking("stays")
	if g.check(daemon.Agent.StopProcess(g.Context(), g.id, started.ID)); g.ticking("stays") {
		g.Error("stopping a command left its child running")
	}
}

func terminal(g guest) {
	ctx, cancel := context.WithTimeout(g.Context(), patience)
	defer cancel()
	term, err := daemon.Agent.Terminal(ctx, g.id, 100, 30)
	g.check(err)
	defer term.Close()
	defer context.AfterFunc(ctx, func() { _ = term.Close() })()
	var seen strings.Builder
	enter := func(line, want string) {
		_, err := io.WriteString(term, line+"\r")
		for block := make([]byte, 4096); err == nil && !strings.Contains(seen.String(), want); {
			var n int
			n, err = term.Read(block)
			seen.Write(block[:n])
		}
		if err != nil {
			g.Fatalf("no %q in %q: %v", want, &seen, err)
		}
	}
	enter("probe console", "100x30")
	enter("echo %GREETING%", "grüß")
	g.check(term.Resize(90, 20))
	_, _ = io.WriteString(term, "exit 5\r")
	if _, err := io.Copy(io.Discard, term); err != nil || term.ExitCode() != 5 {
		g.Errorf("it ended with %d, %v", term.ExitCode(), err)
	}
}

func files(g guest) {
	const name = "50% #1 Łódź.txt"
	g.put("new/deep/"+name, "first")
	g.put(`~\new\deep\`+name, strings.Repeat("second", 1000))
	for _, path := range []string{`C:\users\user\new\deep\`, "/C:/users/user/new/deep/", "/users/user/NEW/deep/"} {
		g.becomes(strings.Repeat("second", 1000), func() (string, error) { return g.get(path + name) })
	}
	part, err := daemon.Agent.ReadFileRange(g.Context(), g.id, "new/deep/"+name, 4998, 3)
	g.check(err)
	defer part.Close()
	listing, err := daemon.Agent.ReadDir(g.Context(), g.id, "new/deep")
	g.check(err)
	if got, _ := io.ReadAll(part); string(got) != "sec" || len(listing.Entries) != 1 || listing.Entries[0].Name != name || listing.Entries[0].Size != 6000 {
		g.Errorf("got %q and %+v", got, listing)
	}
	_, err = g.get("new")
	fails(g, err, "invalid", "is a folder")
	_, err = g.get("NUL")
	fails(g, err, "invalid", "device")
	_, err = daemon.Agent.ReadDir(g.Context(), g.id, "probe.exe")
	fails(g, err, "invalid", "not a folder")
	fails(g, daemon.Agent.WriteFile(g.Context(), g.id, "what?", strings.NewReader("x")), "invalid", "Cannot write")
	fails(g, daemon.Agent.Remove(g.Context(), g.id, "new/deep"), "invalid", "Cannot delete")
	g.check(daemon.Agent.Remove(g.Context(), g.id, "new/deep/"+name))
	_, err = g.get("new/deep/" + name)
	fails(g, err, "not_found", name)
}

func takeover(g guest) {
	for name, c := range map[string]*client.Client{"agents": daemon.Agent, "owners": daemon.Owner} {
		started, err := c.ExecBackground(g.Context(), g.id, client.ExecRequest{Command: "probe leave " + name})
		g.check(err)
		defer func() { g.check(c.StopProcess(g.Context(), g.id, started.ID)) }()
		g.awaitTicking(name)
	}
	g.check(daemon.Owner.TakeOver(g.Context(), g.id))
	if g.ticking("agents") {
		g.Error("the agent's command runs during a takeover")
	}
	g.awaitTicking("owners")
	g.check(daemon.Owner.HandBack(g.Context(), g.id))
	rig.Eventually(g, patience, func() error { _, err := daemon.Agent.Cursor(g.Context(), g.id); return err })
	g.awaitTicking("agents")
}
