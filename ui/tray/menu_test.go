package tray

import (
	"errors"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"belljar/app/client"
)

// outline writes a menu on one line, with greyed items in brackets.
func outline(items []Item) string {
	var parts []string
	for _, item := range items {
		text := item.Label
		if item.Command == (Command{}) {
			text = "[" + text + "]"
		}
		if item.Indented {
			text = ">" + text
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " | ")
}

func with(s client.Sandbox, pending ...Verb) state {
	s.ID, s.Name = "id", "a"
	st := state{connected: true, sandboxes: []client.Sandbox{s}, pending: map[Command]bool{}}
	for _, verb := range pending {
		st.pending[Command{verb, s.ID}] = true
	}
	return st
}

func TestMenu(t *testing.T) {
	ready := client.Sandbox{Phase: client.Ready, Accelerator: "kvm", HardwareIsolated: true}
	for _, c := range []struct {
		state state
		mood  Mood
		want  string
	}{
		{state{connected: true}, Idle, "[No sandboxes]"},
		{state{pending: map[Command]bool{{Verb: Start}: true}}, Busy, "[Starting Belljar…]"},
		{state{}, Trouble, "[Belljar is not running] | Start Belljar"},
		{state{connected: true, problems: []string{"Disk\nfull."}}, Trouble, "[No sandboxes] | [Disk full.]"},
		{with(client.Sandbox{Phase: client.Provisioning}), Busy, "a – preparing | >View | >[Take over] | >[Share a folder…] | >Review changes… | >[Checkpoint] | >[Roll back…] | >[Suspend] | >Delete…"},
		{with(client.Sandbox{Phase: client.Starting}), Busy, "a – starting | >View | >[Take over] | >[Share a folder…] | >Review changes… | >[Checkpoint] | >[Roll back…] | >[Suspend] | >Delete…"},
		{with(client.Sandbox{Phase: "hatching"}), Busy, "a – hatching | >View | >[Take over] | >[Share a folder…] | >Review changes… | >[Checkpoint] | >[Roll back…] | >[Suspend] | >Delete…"},
		{with(ready), Busy, "a – ready | >View | >Take over | >Share a folder… | >Review changes… | >Checkpoint | >[Roll back…] | >Suspend | >Delete…"},
		{with(client.Sandbox{Phase: client.Ready, Location: "direct:box", Ref: "direct:box:a"}), Busy, "direct:box:a – ready | >View | >Take over | >[Share a folder…] | >Review changes… | >Checkpoint | >[Roll back…] | >Suspend | >Delete…"},
		{with(ready, Suspend), Busy, "a – ready | >View | >Take over | >Share a folder… | >Review changes… | >Checkpoint | >[Roll back…] | >[Suspend] | >Delete…"},
		{with(ready, Delete), Busy, "[a – deleting] | >[View] | >[Take over] | >[Share a folder…] | >[Review changes…] | >[Checkpoint] | >[Roll back…] | >[Suspend] | >[Delete…]"},
		{with(client.Sandbox{Phase: client.Ready, Suspended: true}), Idle, "a – suspended | >View | >[Take over] | >[Share a folder…] | >Review changes… | >Checkpoint | >[Roll back…] | >Resume | >Delete…"},
		{with(client.Sandbox{Phase: client.Stopped, StopReason: "Belljar quit."}), Idle, "a – stopped | >[Belljar quit.] | >View | >[Take over] | >[Share a folder…] | >Review changes… | >Checkpoint | >[Roll back…] | >Resume | >Delete…"},
		{with(client.Sandbox{Phase: client.Stopped, Failed: true, StopReason: "It hung."}), Trouble, "a – failed | >[It hung.] | >View | >[Take over] | >[Share a folder…] | >Review changes… | >Checkpoint | >[Roll back…] | >Resume | >Delete…"},
		{with(client.Sandbox{Phase: client.Ready, Suspended: true, Held: true}), Idle, "a – suspended after an alert | >View | >[Take over] | >[Share a folder…] | >Review changes… | >Checkpoint | >[Roll back…] | >Resume | >Delete…"},
		{with(client.Sandbox{Phase: client.Ready, TakenOver: true, Warnings: []string{"Risky."}}), Busy, "a – you are driving | >[Warning: Risky.] | >View | >Hand back | >Share a folder… | >Review changes… | >Checkpoint | >[Roll back…] | >Suspend | >Delete…"},
		{state{connected: true, problems: []string{client.AgentsStopped}}, Trouble, "Let agents work again | [No sandboxes] | [" + client.AgentsStopped + "]"},
		{state{connected: true, requests: 2, alerts: 1}, Trouble, "Requests waiting for you (2)… | Alerts (1)… | [No sandboxes]"},
		{state{connected: true, past: []client.PastSandbox{{ID: "id", Name: "a"}}}, Idle, "[No sandboxes] | Review changes from a (deleted)…"},
		{with(client.Sandbox{Phase: client.Ready, Accelerator: "tcg"}), Busy, "a – ready, not hardware-isolated | >View | >Take over | >Share a folder… | >Review changes… | >Checkpoint | >[Roll back…] | >Suspend | >Delete…"},
	} {
		menu := c.state.menu()
		stop := "Stop all agents"
		if !c.state.connected || c.state.agentsStopped() {
			stop = "[" + stop + "]"
		}
		want := "Open Belljar | New sandbox | New sandbox with options… | Run a task… | Connect an AI app… | " + stop + " | [] | " +
			c.want + " | Settings… | Watch the demo | Report a problem… | Quit"
		if got := outline(menu.Items); got != want || menu.Mood != c.mood {
			t.Errorf("got %s: %s\nwant %s: %s", menu.Mood, got, c.mood, want)
		}
	}
}

func TestNotesAreShortPlainLinesThatKeepTheText(t *testing.T) {
	pieces := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{" ", "\r\n", "\x1b[2J", "\u202e", "\xff", "\x00", strings.Repeat("字", noteWidth)}))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "")
		items := notes(text)
		var shown string
		for _, item := range items {
			odd := strings.ContainsFunc(item.Label, unicode.IsControl) || strings.Contains(item.Label, "\u202e")
			if n := utf8.RuneCountInString(item.Label); n == 0 || n > noteWidth || odd || !utf8.ValidString(item.Label) {
				t.Fatalf("line %q", item.Label)
			}
			shown += item.Label
		}
		whole := strings.ReplaceAll(shown, " ", "") == strings.ReplaceAll(oneLine(text), " ", "")
		cut := len(items) == noteLines && strings.HasSuffix(shown, "…")
		if len(items) > noteLines || !whole && !cut {
			t.Fatalf("shown as %q", shown)
		}
	})
}

func TestOneTrayAHome(t *testing.T) {
	t.Setenv("BELLJAR_HOME", t.TempDir()+"/new höme")
	release, err := Claim()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Claim(); !errors.Is(err, ErrClaimed) {
		t.Errorf("second claim: %v", err)
	}
	release()
	if release, err = Claim(); err != nil {
		t.Fatalf("after release: %v", err)
	}
	release()
}
