//go:build guest

package timeline

import (
	"bytes"
	_ "image/jpeg"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/home"
)

// private is typed in many ways, and must be kept in none.
const private = "hunter2"

func TestTimeline(t *testing.T) {
	b := boot(t, client.CreateRequest{})
	t.Run("actions", b.testActions)
	t.Run("commands", b.testCommands)
	t.Run("files", b.testFiles)
	t.Run("viewers", b.testViewers)
	t.Run("an alert suspends", b.testSuspendOnAlert)
	t.Run("the browser's policy", b.testBrowserPolicy)
	t.Run("after the sandbox", b.testAfterwards)
}

func (b box) testActions(t *testing.T) {
	b.paint(t, green)
	b.act(t, b.Agent,
		client.Action{Type: client.ActionClick, Count: 2}.At(300, 200),
		client.Action{Type: client.ActionType, Text: private},
		client.Action{Type: client.ActionKey, Keys: "shift+q"},
		client.Action{Type: client.ActionKey, Keys: "ctrl+l"})
	click := b.entry(t, client.KindAction, "Clicked 2 times at 300, 200")
	require.Equal(t, []any{"agent", &client.Point{X: 300, Y: 200}, &client.Screen{Width: 1280, Height: 800}}, []any{click.Actor, click.At, click.Screen})
	require.True(t, shows(t, must(b.Owner.Thumbnail(t.Context(), b.id, click.Thumbnail))(t), green))
	require.Equal(t, len(private), b.entry(t, client.KindAction, "Typed 7 characters").Length)
	b.entry(t, client.KindAction, "Pressed a character key")
	b.entry(t, client.KindAction, "Pressed ctrl+l")

	b.paint(t, blue)
	must(b.Agent.Act(t.Context(), b.id, client.ActionsRequest{
		Actions: []client.Action{{Type: client.ActionOpen, Target: "<b>no/such</b>\x1b[2J"}}, Screenshot: &client.ScreenshotOptions{},
	}))(t)
	failed := b.entry(t, client.KindAction, "Opened <b>")
	require.Contains(t, failed.Error, "no file")
	require.True(t, shows(t, must(b.Owner.Thumbnail(t.Context(), b.id, failed.Thumbnail))(t), blue))

	require.NoError(t, b.Agent.SetClipboard(t.Context(), b.id, private))
	must(b.Agent.Clipboard(t.Context(), b.id))(t)
	b.entry(t, client.KindAction, "Set the clipboard to 7 characters")
	b.entry(t, client.KindAction, "Read the clipboard: 7 characters")
	require.Error(t, b.Agent.ChangeWindow(t.Context(), b.id, "7", client.WindowRequest{Action: "close"}))
	require.NotEmpty(t, b.entry(t, client.KindAction, "window 7 to close").Error)
}

func (b box) testCommands(t *testing.T) {
	must(b.Agent.Exec(t.Context(), b.id, client.ExecRequest{
		Argv: []string{"sh", "-c", "cat; sleep 1; exit 3"}, Stdin: private, Env: map[string]string{"PASSWORD": private},
	}))(t)
	began := b.entry(t, client.KindExec, "Ran sh -c 'cat;")
	require.Equal(t, []any{"sh -c 'cat; sleep 1; exit 3'", len(private)}, []any{began.Command, began.Length})
	require.Equal(t, new(3), b.entry(t, client.KindExec, "Result of sh -c").ExitCode)

	must(b.Agent.ExecStream(t.Context(), b.id, client.ExecRequest{Command: "curl -s http://b.test/"}, io.Discard, io.Discard))(t)
	require.Less(t, b.entry(t, client.KindExec, "Ran curl").Seq, b.entry(t, client.KindNetwork, "b.test").Seq)

	id := must(b.Agent.ExecBackground(t.Context(), b.id, client.ExecRequest{Command: "sleep 100"}))(t).ID
	require.NoError(t, b.Agent.StopProcess(t.Context(), b.id, id))
	b.entry(t, client.KindExec, "Started: sleep 100")
	b.entry(t, client.KindExec, "Stopped the background command "+id)

	terminal := must(b.Agent.Terminal(patient(t), b.id, 80, 24))(t)
	must(io.WriteString(terminal, "exit #"+private+"\r"))(t)
	must(readAll(terminal, nil))(t)
	for _, words := range []string{"Opened a terminal", "Typed 14 characters in a terminal", "Closed a terminal"} {
		b.entry(t, client.KindExec, words)
	}
}

func (b box) testFiles(t *testing.T) {
	require.NoError(t, b.Agent.WriteFile(t.Context(), b.id, "notes.txt", strings.NewReader(private)))
	must(readAll(b.Agent.ReadFile(t.Context(), b.id, "notes.txt")))(t)
	require.NoError(t, b.Agent.Remove(t.Context(), b.id, "notes.txt"))
	require.EqualValues(t, len(private), b.entry(t, client.KindFile, "Wrote notes.txt").Bytes)
	require.EqualValues(t, len(private), b.entry(t, client.KindFile, "Read notes.txt").Bytes)
	b.entry(t, client.KindFile, "Deleted notes.txt")

	events := must(b.Owner.Events(patient(t)))(t)
	defer events.Close()
	require.Error(t, b.Agent.WriteFile(t.Context(), b.id, "x/../.bashrc", strings.NewReader("id")))
	require.Error(t, b.Agent.RemoveAll(t.Context(), b.id, "~/.config/autostart"))
	require.NotEmpty(t, b.entry(t, client.KindFile, "Could not write x/../.bashrc").Error)
	require.Equal(t, client.AlertProtectedWrite, b.entry(t, client.KindAlert, "write x/../.bashrc").Alert)
	b.entry(t, client.KindAlert, "delete ~/.config/autostart")
	for event := (client.Event{}); event.Alert == nil || event.Alert.Alert != client.AlertProtectedWrite; {
		event = must(events.Next())(t)
	}
}

func (b box) testViewers(t *testing.T) {
	owners, agents := b.viewer(t, b.Owner, client.ViewerLinkRequest{Owner: true}), b.viewer(t, b.Agent, client.ViewerLinkRequest{})
	live, blind := owners.state(t), agents.state(t)
	screen := agents.screen(t)
	screen.typeText(t, private)
	screen.click(t, 11, 22)
	click := b.entry(t, client.KindAction, "Pressed the left button at 11, 22")
	require.Equal(t, []any{"agent", true}, []any{click.Actor, click.Viewer})
	require.Less(t, b.entry(t, client.KindAction, "Pressed 7 keys").Seq, click.Seq)

	until(t, live, func(m client.ViewerMessage) bool { return m.Type == client.ViewerTimeline && m.Seq >= click.Seq })
	must(owners.api.Thumbnail(t.Context(), b.id, click.Thumbnail))(t)
	for len(blind) > 0 {
		require.NotEqual(t, client.ViewerTimeline, (<-blind).Type)
	}
}

func (b box) testSuspendOnAlert(t *testing.T) {
	b.Set(t, "guards.suspend_on_alert", true)
	require.Error(t, b.Agent.WriteFile(t.Context(), b.id, ".mcp.json", strings.NewReader("{}")))
	await(t, "it is suspended", func() bool { return must(b.Agent.Get(t.Context(), b.id))(t).Suspended })
	b.Set(t, "guards.suspend_on_alert", false)
	_, err := b.Agent.Resume(t.Context(), b.id)
	require.True(t, client.IsCode(err, client.CodeForbidden), err)
	must(b.Owner.Resume(t.Context(), b.id))(t)
	require.Equal(t, []string{client.ActorBelljar, "owner"},
		[]string{b.entry(t, client.KindLifecycle, "Suspended").Actor, b.entry(t, client.KindLifecycle, "Resumed").Actor})
}

func (b box) testAfterwards(t *testing.T) {
	b.belljar(t, 0, "rm", "desk")
	b.Restart(t)
	require.Regexp(t, b.id+` +desk .* yes +no +no`, b.belljar(t, 0, "history"))
	shown := b.belljar(t, 0, "timeline")
	require.Contains(t, shown, `Opened <b>no/such</b>\x1b[2J`)
	require.Regexp(t, `^ +\d+ .* lifecycle .* Deleted.*\n$`, b.belljar(t, 0, "timeline", "Desk", "--kind", "lifecycle", "--last", "1", "--follow"))
	require.Contains(t, b.belljar(t, 0, "timeline", "verify", b.id), "intact")
	require.Contains(t, b.belljar(t, 1, "timeline", "recording"), "--record")

	page := filepath.Join(t.TempDir(), "desk.html")
	b.belljar(t, 0, "timeline", "export", "-o", page)
	checkExport(t, must(os.ReadFile(page))(t))
	lines := b.belljar(t, 0, "timeline", "export")
	require.Equal(t, strings.Count(shown, "\n"), strings.Count(lines, "\n"))
	require.NotContains(t, lines+b.Log(), private)

	commands := filepath.Join(home.Home(b.Home).History(), b.id, "timeline", "exec.jsonl")
	require.NoError(t, os.WriteFile(commands, bytes.ReplaceAll(must(os.ReadFile(commands))(t), []byte("b.test"), []byte("a.test")), 0o600))
	require.Contains(t, b.belljar(t, 1, "timeline", "verify"), "was edited")

	b.belljar(t, 0, "history", "rm", "desk")
	require.Empty(t, must(os.ReadDir(home.Home(b.Home).History()))(t))
	require.Empty(t, must(os.ReadDir(home.Home(b.Home).TimelineHeads()))(t))
}
