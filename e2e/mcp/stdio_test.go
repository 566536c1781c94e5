//go:build guest && linux

package mcp

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/rig"
)

// user has connected a client, which is at work in its sandbox.
type user struct {
	*agent
	rig     *rig.Rig
	home    string
	sandbox client.Sandbox
}

func TestANewUserConnectsAClient(t *testing.T) {
	u := &user{rig: rig.Start(t, rig.Options{Warm: true}), home: t.TempDir()}
	require.Contains(t, belljar(t, u.rig, u.home, "connect", "cursor"), "not confined by Belljar")
	u.agent = startAgent(t, filepath.Join(u.home, ".cursor", "mcp.json"))
	require.Len(t, u.Tools, 13)
	size, _, _ := u.ok(t, "screenshot", nil, "1280x800").picture(t, "first")
	require.Equal(t, image.Pt(1280, 800), size)
	u.sandbox = sandboxes(t, u.rig.Owner, 1)[0]

	t.Run("it completes a form", u.completesAForm)
	t.Run("it reads the page as text", u.readsElements)
	t.Run("it uses files", u.usesFiles)
	u.rig.Set(t, "mcp.call_s", 1)
	t.Run("long work outlasts a call", u.outlastsACall)
	t.Run("a blocked host is told and asked for", u.asksForAHost)
	t.Run("it delivers files", u.deliversFiles)
	t.Run("it waits through a takeover", u.waitsThroughATakeover)
	t.Run("it wakes an expired sandbox", u.wakes)

	page, err := u.rig.Owner.Timeline(t.Context(), u.sandbox.ID, client.TimelineQuery{Kinds: []string{client.KindAction}})
	require.NoError(t, err)
	require.Equal(t, "cursor", page.Events[0].Actor)

	require.NoError(t, u.rig.Owner.TakeOver(t.Context(), u.sandbox.ID))
	u.leave(t)
	require.Equal(t, "mine\n", runIn(t, u.rig.Owner, u.sandbox.ID, "sleep 0.3; echo mine"), "the sandbox stays while the owner drives")
	require.NoError(t, u.rig.Owner.HandBack(t.Context(), u.sandbox.ID))
	sandboxes(t, u.rig.Owner, 0)
}

func TestTheFirstCallStartsTheDaemon(t *testing.T) {
	r, userHome := rig.Start(t, rig.Options{}), t.TempDir()
	belljar(t, r, userHome, "connect", "claude-code")
	require.NoError(t, r.Quit())
	t.Cleanup(func() { belljar(t, r, userHome, "quit") })
	a := startAgent(t, filepath.Join(userHome, ".claude.json"))
	_, err := client.Connect(t.Context(), client.Options{Home: r.Home})
	require.ErrorIs(t, err, client.ErrNotRunning, "listing the tools needs no daemon")
	a.ok(t, "exec", args{"command": "echo $((6 * 7))"}, "42")

	belljar(t, r, userHome, "quit")
	a.fails(t, "screenshot", nil, "Your sandbox is gone")
}

func runIn(t *testing.T, c *client.Client, id, command string) string {
	result, err := c.Exec(t.Context(), id, client.ExecRequest{Command: command})
	require.NoError(t, err)
	return result.Stdout
}

func (u *user) completesAForm(t *testing.T) {
	shop, err := os.ReadFile("testdata/shop.py")
	require.NoError(t, err)
	u.ok(t, "write_file", args{"path": "shop.py", "content": string(shop)})
	server := u.ok(t, "exec", args{"command": "python3 shop.py", "background": true}).id(t)
	u.until(t, 30*time.Second, "wait", args{"id": server}, "listening")
	u.ok(t, "act", actions(client.Action{Type: "open", Target: "http://localhost:8000/"}))
	rig.Eventually(t, 2*time.Minute, func() error {
		_, _, shot := u.ok(t, "act", actions(client.Action{Type: "wait", MS: 1000})).picture(t, "opening")
		if screen, err := png.Decode(bytes.NewReader(shot)); err != nil || screen.At(300, 660) != (color.RGBA{G: 0xff, A: 0xff}) {
			return errors.New("the form's green button is not on the screen")
		}
		return nil
	})

	u.ok(t, "act", actions(
		click(640, 220), client.Action{Type: "type", Text: "Zoë <Ann>"}, click(640, 440), client.Action{Type: "type", Text: "京都"},
	)).picture(t, "form")
	u.ok(t, "act", actions(click(640, 660)))
	order, err := url.ParseQuery(u.until(t, 20*time.Second, "read_file", args{"path": "order"}, "name=").Content[0].Text)
	require.NoError(t, err)
	require.Equal(t, url.Values{"name": {"Zoë <Ann>"}, "city": {"京都"}}, order)

	u.fails(t, "act", actions(click(1280, 10)), "outside the screenshot")
	u.fails(t, "act", actions(client.Action{Type: "key", Keys: "no-such-key"}), "Nothing was run")
	u.ok(t, "viewer_link", nil, "#ticket=")
}

func (u *user) readsElements(t *testing.T) {
	u.until(t, 30*time.Second, "elements", nil, `"Thank you"`)
	u.ok(t, "act", actions(client.Action{Type: "key", Keys: "alt+Left"}))
	outline := u.until(t, 20*time.Second, "elements", nil, `button "Send"`).String()
	u.ok(t, "exec", args{"command": "rm order"})
	u.ok(t, "act", actions(client.Action{Type: "click", Element: regexp.MustCompile(`(\S+) button "Send"`).FindStringSubmatch(outline)[1]}))
	u.until(t, 20*time.Second, "read_file", args{"path": "order"}, "name=")
	// Chromium would take processor time from the rest.
	u.ok(t, "act", actions(client.Action{Type: "key", Keys: "ctrl+shift+w"}))
}

func (u *user) usesFiles(t *testing.T) {
	u.ok(t, "exec", args{"command": `mkdir d; cd d; yes 語 | tr -d '\n' | head -c 33000 >long; printf 'a\0b' >raw; : >empty; echo no >&2; exit 3`}, "Exit code 3", "no")
	u.ok(t, "read_file", args{"path": "d/long"}, "offset 31998")
	require.Len(t, u.ok(t, "read_file", args{"path": "d/long", "offset": 31998}).String(), 1002)
	u.fails(t, "read_file", args{"path": "d/raw"}, "not text")
	u.ok(t, "read_file", args{"path": "d/raw", "encoding": "base64"}, "YQBi")
	u.ok(t, "read_file", args{"path": "d/empty"}, "empty")
	u.ok(t, "read_file", args{"path": "~/d"}, `file 3 "raw"`)
	u.fails(t, "read_file", args{"path": "d/none"}, "none")
	_, _, shot := u.ok(t, "screenshot", args{"region": args{"x": 0, "y": 0, "width": 100, "height": 50}}, "close-up").picture(t, "zoom")
	u.ok(t, "write_file", args{"path": "d/shot.png", "content": shot, "encoding": "base64"})
	size, _, _ := u.ok(t, "read_file", args{"path": "d/shot.png"}).picture(t, "read")
	require.Equal(t, image.Pt(400, 200), size)
	require.Less(t, len(u.ok(t, "exec", args{"command": "seq 100000"}, "1\n2\n", "left out", "100000\n").String()), 33000)
}

func (u *user) outlastsACall(t *testing.T) {
	began := time.Now()
	long := u.call(t, "exec", args{"command": "echo early; until [ -e go ]; do sleep 0.2; done; echo late"})
	require.Less(t, time.Since(began), 4*time.Second)
	u.ok(t, "write_file", args{"path": "go", "content": ""})
	u.ok(t, "wait", args{"id": long.id(t)}, "Exit code 0", "late")
	u.fails(t, "wait", args{"id": long.id(t)}, "only once")

	pause := u.call(t, "act", actions(client.Action{Type: "wait", MS: 300_000}))
	u.ok(t, "wait", args{"id": pause.id(t), "stop": true}, "stopped")
	u.ok(t, "act", actions(client.Action{Type: "wait", MS: 1500})).picture(t, "waited")
	u.fails(t, "exec", args{"command": "sleep 60", "timeout_s": 0.2}, "timed out")
}

// pending waits for an approval.
func (u *user) pending(t *testing.T, kind, subject string) (found client.Approval) {
	t.Helper()
	rig.Eventually(t, 10*time.Second, func() error {
		list, err := u.rig.Owner.Approvals(t.Context())
		require.NoError(t, err)
		for _, found = range list.Approvals {
			if found.Kind == kind && found.Subject == subject {
				return nil
			}
		}
		return fmt.Errorf("no %s %q in %+v", kind, subject, list.Approvals)
	})
	return found
}

func (u *user) answer(t *testing.T, kind, subject string, answer client.Answer) {
	t.Helper()
	_, err := u.rig.Owner.Answer(t.Context(), u.pending(t, kind, subject).ID, answer)
	require.NoError(t, err)
}

func (u *user) asksForAHost(t *testing.T) {
	u.rig.Set(t, "mcp.call_s", 20)
	u.ok(t, "exec", args{"command": "curl -s http://b.test >/dev/null"}, "blocked b.test:80, and has asked the owner", "request_access")
	require.NotContains(t, u.ok(t, "exec", args{"command": "true"}).String(), "b.test", "it is told once")
	u.rig.Set(t, "mcp.call_s", 1)

	request := args{"kind": "host", "subject": "http://b.test/page", "reason": "To read it"}
	u.ok(t, "request_access", request, "has not answered yet")
	u.answer(t, client.ApprovalHost, "b.test:80", client.Answer{Scope: client.ScopeOnce})
	u.fails(t, "request_access", request, "The answer is no")
	u.ok(t, "request_access", request, "has not answered yet")
	u.answer(t, client.ApprovalHost, "b.test:80", client.Answer{Allow: true})
	u.ok(t, "request_access", request, "may now reach b.test:80")

	answering, err := u.rig.Owner.EventsAnswering(t.Context())
	require.NoError(t, err)
	defer answering.Close()
	held := u.call(t, "exec", args{"command": "curl -s http://c.test >/dev/null"}).id(t)
	u.pending(t, client.ApprovalHost, "c.test:80")
	require.Contains(t, u.call(t, "wait", args{"id": held}).String(), "asking the owner about c.test:80")
	u.rig.Set(t, "mcp.call_s", 20)
	defer u.rig.Set(t, "mcp.call_s", 1)
	u.answer(t, client.ApprovalHost, "c.test:80", client.Answer{})
	u.ok(t, "wait", args{"id": held}, "blocked c.test:80, because")
}

func (u *user) deliversFiles(t *testing.T) {
	folder := filepath.Join(u.home, "Réports")
	require.NoError(t, os.Mkdir(folder, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "a.txt"), []byte("mine"), 0o600))
	u.ok(t, "exec", args{"command": `echo one >a.txt; echo two >'..\CON:x'`})
	u.fails(t, "deliver_files", args{"paths": []string{"~"}}, "is not a file")
	u.fails(t, "deliver_files", args{"paths": []string{"a.txt"}, "save_to": folder}, "save_to")

	offer := args{"paths": []string{"a.txt", `..\CON:x`}}
	u.ok(t, "deliver_files", offer, "has not answered yet")
	approval := u.pending(t, client.ApprovalFiles, "a.txt and 1 more")
	require.Contains(t, belljar(t, u.rig, u.home, "allow", "--list"), `"_.._CON_x" (4 bytes)`)
	belljar(t, u.rig, u.home, "allow", approval.ID, "--save-to", folder)
	require.NotContains(t, u.ok(t, "deliver_files", offer, "saved").String(), "Réports")

	offer = args{"paths": []string{"a.txt"}}
	u.ok(t, "deliver_files", offer, "has not answered yet")
	prompt := exec.Command(u.rig.Program, "allow", "--wait")
	prompt.Env, prompt.Stdin = u.rig.Env, strings.NewReader("y\n'"+folder+"'\n")
	asked, err := prompt.CombinedOutput()
	require.NoError(t, err)
	require.Contains(t, string(asked), "offers you 1 file")
	u.ok(t, "exec", args{"command": "sleep 0.2; echo new >a.txt"})
	u.ok(t, "deliver_files", offer, "has not answered yet") // The yes that it never fetched was for the old content.
	for name, want := range map[string]string{"a.txt": "mine", "a (3).txt": "one\n", "a (2).txt": "one\n", "_.._CON_x": "two\n"} {
		content, err := os.ReadFile(filepath.Join(folder, name))
		require.NoError(t, err)
		require.Equal(t, want, string(content))
	}
}

func (u *user) waitsThroughATakeover(t *testing.T) {
	asked := u.ok(t, "ask_to_take_over", args{"reason": "Sign in"}, "has not answered yet").id(t)
	u.answer(t, client.ApprovalTakeover, "", client.Answer{Allow: true})
	u.fails(t, "screenshot", nil, "has taken over")
	u.fails(t, "exec", args{"command": "true"}, "Call wait with no id")
	u.ok(t, "wait", nil, "has not handed it back")
	runIn(t, u.rig.Owner, u.sandbox.ID, "curl -s http://private.test")
	require.NoError(t, u.rig.Owner.HandBack(t.Context(), u.sandbox.ID))
	back := u.until(t, 20*time.Second, "wait", args{"id": asked}, "has handed the sandbox back")
	back.picture(t, "handed-back")
	require.NotContains(t, back.String(), "private.test")
}

func (u *user) wakes(t *testing.T) {
	require.Equal(t, "suspend", u.sandbox.OnExpire)
	_, err := u.rig.Owner.SetLifetime(t.Context(), u.sandbox.ID, client.LifetimeRequest{LifetimeS: 1})
	require.NoError(t, err)
	require.Eventually(t, func() bool { return sandboxes(t, u.rig.Owner, 1)[0].Suspended }, 20*time.Second, 100*time.Millisecond)
	u.ok(t, "list_sandboxes", nil, u.sandbox.Name, "your own", "suspended")
	u.ok(t, "read_file", args{"path": "a.txt"}, "new")
}
