//go:build guest

package desktop

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"belljar/app/client"
)

func runes(from, to rune) string {
	var b strings.Builder
	for r := from; r <= to; r++ {
		b.WriteRune(r)
	}
	return b.String()
}

// typeHardText types what other sandboxes get wrong, and returns what must arrive.
func typeHardText(t *testing.T) string {
	t.Helper()
	var want strings.Builder
	say := func(s string) {
		act(t, text(s))
		want.WriteString(strings.ReplaceAll(s, "\r\n", "\n"))
	}
	for range 20 {
		for _, s := range []string{"京都駅から大阪へ", "Спасибо Łódź", "ok 🙂👍🏽\n"} {
			say(s)
		}
	}
	// Far more distinct characters than there are spare keys.
	say(runes('一', '一'+99) + runes('А', 'я') + runes('¡', '¬') + "\n")
	ascii := runes(' ', '~') + " a<b>c\n"
	say(ascii)
	act(t, key("Caps_Lock"))
	say(ascii + "éÉжЖ\n")
	act(t, key("Caps_Lock"))
	say(`-n --help "a" 'b' $(x) ` + "`y`\nLF\r\nCRLF\n")
	return want.String()
}

func TestTypingIntoChromium(t *testing.T) {
	p := usePage(t)
	act(t, click(p.middle("text")))
	p.awaitText(typeHardText(t))
}

func openEditor(t *testing.T, name string) {
	t.Helper()
	shell(t, "touch "+name)
	act(t, open(name))
	useWindow(t, name)
}

func awaitSaved(t *testing.T, name, want string) {
	t.Helper()
	act(t, key("ctrl+s"))
	awaitText(t, want, func() (string, error) { return read(t, name) })
}

func TestTypingIntoTheEditor(t *testing.T) {
	openEditor(t, "typed.txt")
	want := typeHardText(t)
	act(t, text("a\tb\n"))
	awaitSaved(t, "typed.txt", want+"a\tb\n")
}

func TestTypingIntoTheTerminal(t *testing.T) {
	shell(t, `lxterminal --title=typing --command="sh -c 'cat >terminal.txt'" >/dev/null 2>&1 &
		until [ -e terminal.txt ]; do sleep .2; done`)
	useWindow(t, "typing")
	want := typeHardText(t)
	act(t, text("a\tb\n"))
	awaitText(t, want+"a\tb\n", func() (string, error) { return read(t, "terminal.txt") })
}

func TestTyping5000Characters(t *testing.T) {
	openEditor(t, "long.txt")
	want := strings.Repeat("The quick brown fox jumps over 13 lazy dogs, OK?!\n", 100)
	act(t, text(want))
	awaitSaved(t, "long.txt", want)
}

func TestCapsLockIsLeftAsItWas(t *testing.T) {
	p := usePage(t)
	act(t, click(p.middle("text")), key("Caps_Lock"), text("aB"), key("c"), key("Caps_Lock"), key("d"))
	p.awaitText("aBCd")
}

func TestOpenWaitsForTheWindow(t *testing.T) {
	shell(t, "pkill -x lxterminal; while pgrep -x lxterminal; do sleep .1; done; echo -n >opened.txt")
	act(t, open("terminal"), text("echo -n typed >opened.txt; exit\n"))
	awaitText(t, "typed", func() (string, error) { return read(t, "opened.txt") })
}

func TestTextDoesNotOvertakeAShortcut(t *testing.T) {
	usePage(t)
	act(t, key("ctrl+l"), text("the whole address"), key("ctrl+a"), key("ctrl+c"))
	awaitText(t, "the whole address", func() (string, error) { return daemon.Agent.Clipboard(t.Context(), box(t)) })
	act(t, key("Escape"), key("Escape"))
}

func TestKeyNames(t *testing.T) {
	p := usePage(t)
	for _, name := range []string{"ctrl+a", "CTRL+A", "Control_L+a", "ctrl++", "Return", "enter", "pagedown", "Page_Down", "cmd", "super", "KP_5"} {
		act(t, key(name))
	}
	want := []string{"ctrl+a", "ctrl+a", "ctrl+a", "ctrl+shift++", "Enter", "Enter", "PageDown", "PageDown", "Meta", "Meta", "5"}
	p.await("each key has arrived", func(s state) bool {
		var got []string
		for _, e := range s.Events {
			if !strings.HasSuffix(e, "Control") && !strings.HasSuffix(e, "Shift") {
				got = append(got, strings.TrimPrefix(strings.TrimPrefix(e, "key "), "meta+"))
			}
		}
		return slices.Equal(got, want)
	})

	p = usePage(t)
	_, err := daemon.Agent.Act(t.Context(), box(t), client.ActionsRequest{Actions: []client.Action{key("x"), key("ctrl+nosuchkey")}})
	if !client.IsCode(err, client.CodeInvalid) || !strings.Contains(err.Error(), "nosuchkey") {
		t.Errorf("an unknown key: %v", err)
	}
	act(t, key("y"))
	p.awaitEvents("key y")
}

func TestNothingStaysDown(t *testing.T) {
	p := usePage(t)
	at := p.middle("pad")
	hold := func() {
		act(t, client.Action{Type: client.ActionMove}.At(at.X, at.Y), keyDown("shift"), client.Action{Type: client.ActionMouseDown})
		p.await("both stay down between requests", func(s state) bool { return len(s.Down) == 2 })
	}
	allUp := func(s state) bool { return len(s.Down) == 0 }

	hold()
	answer, err := daemon.Agent.Act(t.Context(), box(t), client.ActionsRequest{Actions: []client.Action{open("/no/such/file"), key("x")}})
	check(t, err)
	if len(answer.Results) != 1 || answer.Results[0].Code != client.CodeNotFound {
		t.Errorf("a batch that fails: %+v", answer.Results)
	}
	p.await("a failure lets go", allUp)

	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	go func() {
		_, _ = daemon.Agent.Act(ctx, box(t), client.ActionsRequest{Actions: []client.Action{
			keyDown("shift"), {Type: client.ActionMouseDown}, {Type: client.ActionWait, MS: int(2 * time.Minute / time.Millisecond)},
		}})
	}()
	p.await("the batch holds both", func(s state) bool { return len(s.Down) == 2 })
	leave()
	p.await("a client that goes lets go", allUp)
}

func TestBatchesNeverInterleave(t *testing.T) {
	p := usePage(t)
	act(t, click(p.middle("text")))
	var clients sync.WaitGroup
	for c, letter := range map[*client.Client]string{daemon.Agent: "a", daemon.Owner: "b"} {
		clients.Go(func() {
			batch := slices.Repeat([]client.Action{text(letter), {Type: client.ActionWait, MS: 20}}, 8)
			if _, err := c.Act(t.Context(), box(t), client.ActionsRequest{Actions: batch}); err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()
	p.await("one batch follows the other", func(s state) bool { return s.Text == "aaaaaaaabbbbbbbb" || s.Text == "bbbbbbbbaaaaaaaa" })
}
