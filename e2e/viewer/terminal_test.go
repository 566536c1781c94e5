//go:build guest

package viewer

import (
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
)

// command runs a line in the terminal tab, once that has the keyboard.
func (p *tab) command(line string) {
	p.t.Helper()
	p.awaitTrue(`document.activeElement.closest(".xterm") && document.querySelector(".xterm-rows").innerText.includes("$")`)
	send(p, input.InsertText, input.InsertTextParams{Text: line})
	send(p, input.DispatchKeyEvent, *kb.Encode('\r')[0])
	p.key(input.DispatchKeyEventTypeKeyUp, named("Enter"))
}

func TestTheTerminalRunsCommands(t *testing.T) {
	page := view(t, everyGrant)
	page.press("Terminal")
	page.command(`echo "$(id -un) 日本" >/tmp/typed; ls /; printf '\033[38;2;255;128;0m\074b>orange\033[0m \033[32mgreen\033[0m\n'`)
	awaitOutput(t, "user 日本\n", "cat /tmp/typed")
	page.awaitText("<b>orange")
	// Both ways in which xterm.js styles text work under the page's policy.
	const colourOf = `getComputedStyle([...document.querySelectorAll(".xterm-rows span")].findLast((s) => s.textContent === %q)).color`
	require.Equal(t, "rgb(255, 128, 0)", eval[string](page, colourOf, "<b>orange"))
	require.Equal(t, "rgb(78, 154, 6)", eval[string](page, colourOf, "green"))
	page.snap("terminal")

	page.resize(800, 500, 1)
	page.command(`stty size | cut -d' ' -f1 >/tmp/rows`)
	awaitOutput(t, eval[string](page, `document.querySelector(".xterm-rows").children.length + "\n"`), "cat /tmp/rows")

	page.command(`head -c 9000000 /dev/zero | tr '\0' x; echo " $((2 + 3))th"`)
	page.awaitText(" 5th")

	page.command("exit")
	page.awaitText("This terminal has ended.")
	page.snap("terminal-ended")
	page.press("New terminal")
	page.command("echo $((6 * 7))x")
	page.awaitText("42x")
}
