//go:build guest

package timeline

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

const password = "c0rrect-horse"

func TestTakeover(t *testing.T) {
	b := boot(t, client.CreateRequest{Record: true, Network: &client.Network{Allow: []string{"GET a.test/docs/*"}}})
	run := func(name string, test func(*testing.T)) {
		t.Run(name, test)
		require.NoError(t, b.Owner.HandBack(t.Context(), b.id))
	}
	run("nothing is recorded", b.testNothingIsRecorded)
	run("streams end and commands freeze", b.testShutOut)
	run("it outlasts a suspend and a restart", b.testItLasts)
}

func isTakenOver(t *testing.T, what string, err error) {
	t.Helper()
	require.True(t, client.IsCode(err, client.CodeTakenOver), "%s ended with %v", what, err)
}

func (b box) testNothingIsRecorded(t *testing.T) {
	b.paint(t, green)
	b.act(t, b.Agent, client.Action{Type: client.ActionOpen, Target: "terminal"})
	await(t, "the terminal opens", func() bool {
		return slices.ContainsFunc(must(b.Agent.Windows(t.Context(), b.id))(t).Windows, func(w client.Window) bool { return w.Focused })
	})
	b.act(t, b.Agent, client.Action{Type: client.ActionType, Text: "head -1 >typed\n"})
	require.Equal(t, "head -1 >typed\n", b.entry(t, client.KindAction, "Typed").Text, "with record, text is kept")

	person := b.viewer(t, b.Owner, client.ViewerLinkRequest{Owner: true, Clipboard: true, Terminal: true})
	screen, terminal := person.screen(t), must(person.api.Terminal(patient(t), b.id, 80, 24))(t)
	// An action whose thumbnail is still to be taken.
	b.act(t, b.Agent, client.Action{Type: client.ActionMove}.At(5, 5))
	require.NoError(t, person.api.TakeOver(t.Context(), b.id))
	b.paint(t, red)
	screen.typeText(t, password+"\n")
	must(io.WriteString(terminal, "echo "+password+" >>said; exit\r"))(t)
	must(readAll(terminal, nil))(t)
	require.NoError(t, person.api.SetClipboard(t.Context(), b.id, password))
	b.act(t, b.Owner, client.Action{Type: client.ActionType, Text: "#" + password})
	await(t, "the app from open gets the password", func() bool {
		return b.Run(t, b.id, "cat typed said | grep -c "+password+" || true") == "2\n"
	})
	require.True(t, shows(t, must(b.Owner.Screenshot(t.Context(), b.id, client.ScreenshotOptions{}))(t).Data, red))
	b.Run(t, b.id, "curl -s http://a.test/"+password)
	b.entry(t, client.KindNetwork, "Blocked a.test")
	b.paint(t, blue)
	require.NoError(t, person.api.HandBack(t.Context(), b.id))

	require.Empty(t, must(b.Agent.Clipboard(t.Context(), b.id))(t))
	began, ended := b.entry(t, client.KindTakeover, "Took over"), b.entry(t, client.KindTakeover, "Handed back")
	b.entry(t, client.KindAction, "Read the clipboard")
	for _, e := range b.events(t) {
		require.NotContains(t, fmt.Sprintf("%+v", e), password)
		if e.Seq > began.Seq && e.Seq < ended.Seq {
			require.True(t, e.Kind != client.KindAction && e.Length == 0, "%+v", e)
		}
		if e.Thumbnail != "" {
			require.False(t, shows(t, must(b.Owner.Thumbnail(t.Context(), b.id, e.Thumbnail))(t), red), "%+v", e)
		}
	}
	colours := coloursOf(t, must(readAll(b.Owner.Recording(t.Context(), b.id)))(t))
	require.Equal(t, []string{"0,255,0", "64,64,64", "0,0,255"}, colours[max(len(colours)-3, 0):], colours)
	require.NotContains(t, colours, "255,0,0")
}

// counter adds a byte to a file five times a second, and starts no process to do so.
func counter(name string) string {
	return "mkfifo " + name + ".wait; while :; do printf x >>" + name + ".count; echo x; read -t .2 <>" + name + ".wait; done"
}

// counts returns the sizes of the counters' files, before and after a second.
func (b box) counts(t *testing.T, names ...string) (before, after []string) {
	t.Helper()
	stat := "stat -c %s " + strings.Join(names, ".count ") + ".count 2>/dev/null; "
	sizes := strings.Fields(b.Run(t, b.id, stat+"sleep 1; "+stat+"true"))
	return sizes[:len(sizes)/2], sizes[len(sizes)/2:]
}

func (b box) awaitCounting(t *testing.T, names ...string) {
	t.Helper()
	await(t, fmt.Sprint(names, " count"), func() bool {
		before, after := b.counts(t, names...)
		return len(before) == len(names) && slices.EqualFunc(before, after, func(a, b string) bool { return a != b })
	})
}

func (b box) requireFrozen(t *testing.T, names ...string) {
	t.Helper()
	before, after := b.counts(t, names...)
	require.Len(t, before, len(names))
	require.Equal(t, before, after, names)
}

// openEverything starts one of each of an agent's streams, and returns how they end.
func (b box) openEverything(t *testing.T) map[string]chan error {
	ctx, ends := patient(t), map[string]chan error{}
	start := func(name string, run func() error) {
		end := make(chan error, 1)
		ends[name] = end
		go func() { end <- run() }()
	}
	start("the command", func() error {
		_, err := b.Agent.Exec(ctx, b.id, client.ExecRequest{Command: counter("plain")})
		return err
	})
	start("the streamed command", func() error {
		_, err := b.Agent.ExecStream(ctx, b.id, client.ExecRequest{Command: counter("streamed")}, io.Discard, io.Discard)
		return err
	})
	terminal := must(b.Agent.Terminal(ctx, b.id, 80, 24))(t)
	must(io.WriteString(terminal, "("+counter("terminal")+") >/dev/null &\r"))(t)
	start("the terminal", func() error { _, err := readAll(terminal, nil); return err })
	start("the batch", func() error {
		_, err := b.Agent.Act(ctx, b.id, client.ActionsRequest{Actions: []client.Action{
			{Type: client.ActionWait, MS: 50_000}, client.Action{Type: client.ActionMove}.At(77, 77),
		}})
		return err
	})
	body, feed := io.Pipe()
	t.Cleanup(func() { _ = feed.Close() })
	start("the upload", func() error { return b.Agent.WriteFile(ctx, b.id, "upload", body) })
	must(feed.Write(make([]byte, 1<<16)))(t)
	return ends
}

func (b box) testShutOut(t *testing.T) {
	b.Run(t, b.id, "truncate -s 1G big; echo '"+counter("app")+"' >app.sh")
	b.act(t, b.Agent, client.Action{Type: client.ActionType, Text: "\nbash app.sh >/dev/null\n"})
	must(b.Agent.ExecBackground(t.Context(), b.id, client.ExecRequest{Command: counter("background")}))(t)
	must(b.Agent.Exec(t.Context(), b.id, client.ExecRequest{Command: "setsid bash -c '" + counter("detached") + "' >/dev/null &"}))(t)
	ends, agents := b.openEverything(t), []string{"plain", "streamed", "terminal", "background", "detached"}
	b.awaitCounting(t, append(agents, "app")...)
	link := b.viewer(t, b.Agent, client.ViewerLinkRequest{Files: true})
	screen, state, download := link.screen(t), link.state(t), must(link.api.ReadFile(patient(t), b.id, "big"))(t)
	events := must(b.Agent.Events(patient(t)))(t)
	defer events.Close()
	timed := must(b.Agent.ExecBackground(t.Context(), b.id, client.ExecRequest{Command: "sleep 500", TimeoutS: new(4.0)}))(t).ID
	timedAt := time.Now()

	require.Contains(t, b.belljar(t, 0, "takeover"), "shut out")
	for name, end := range ends {
		isTakenOver(t, name, <-end)
	}
	n, err := io.Copy(io.Discard, download)
	require.True(t, err != nil && n < 1<<30, "the download went on to %d bytes: %v", n, err)
	_, _ = io.Copy(io.Discard, screen) // It returns only if the screen's stream ends.
	_, err = link.dial(t, "/viewer/screen", client.ViewerScreenProtocol)
	require.ErrorContains(t, err, "423")
	b.requireFrozen(t, agents...)
	b.awaitCounting(t, "app")

	until(t, state, func(m client.ViewerMessage) bool { return m.State != nil && m.State.TakenOver })
	require.True(t, must(events.Next())(t).Sandbox.TakenOver)
	b.act(t, b.Owner, client.Action{Type: client.ActionClick}.At(6, 6), client.Action{Type: client.ActionMove}.At(7, 7))
	must(b.Owner.SetLifetime(t.Context(), b.id, client.LifetimeRequest{LifetimeS: 3600}))(t)
	time.Sleep(time.Until(timedAt.Add(5 * time.Second)))
	require.True(t, must(b.Owner.Process(t.Context(), b.id, timed, client.ProcessOptions{}))(t).Running, "its time-out stands still")

	b.belljar(t, 0, "takeover", "--end")
	for _, m := range until(t, state, func(m client.ViewerMessage) bool { return m.State != nil && !m.State.TakenOver }) {
		require.Nil(t, m.At, "the agent's link saw the pointer")
	}
	require.False(t, must(events.Next())(t).Sandbox.TakenOver, "the agent heard of the takeover's middle")
	b.awaitCounting(t, agents...)
	require.Equal(t, &client.Point{X: 7, Y: 7}, must(b.Agent.Cursor(t.Context(), b.id))(t))
	await(t, "the time-out goes on", func() bool {
		return must(b.Agent.Process(t.Context(), b.id, timed, client.ProcessOptions{}))(t).TimedOut
	})
	require.Contains(t, b.entry(t, client.KindAction, "Waited 50000").Error, "taken over")
}

func (b box) testItLasts(t *testing.T) {
	must(b.Agent.Suspend(t.Context(), b.id))(t)
	require.NoError(t, b.Owner.TakeOver(t.Context(), b.id))
	must(b.Owner.Resume(t.Context(), b.id))(t)
	b.requireFrozen(t, "background")
	must(b.Owner.Suspend(t.Context(), b.id))(t)
	require.NoError(t, b.Owner.HandBack(t.Context(), b.id))
	must(b.Agent.Resume(t.Context(), b.id))(t)
	b.awaitCounting(t, "background")

	asked := must(b.Agent.RequestApproval(t.Context(), b.id, client.ApprovalRequest{Kind: client.ApprovalTakeover, Reason: "Please sign in."}))(t)
	must(b.Owner.Answer(t.Context(), asked.ID, client.Answer{Allow: true}))(t)
	require.True(t, must(b.Owner.Restart(t.Context(), b.id))(t).TakenOver)
	_, err := b.Agent.Screenshot(t.Context(), b.id, client.ScreenshotOptions{})
	isTakenOver(t, "a screenshot after the restart", err)
	require.NoError(t, b.Owner.HandBack(t.Context(), b.id))
	must(b.Agent.Exec(t.Context(), b.id, client.ExecRequest{Command: "true"}))(t)
	require.True(t, must(b.Owner.VerifyTimeline(t.Context(), b.id))(t).Intact)
}
