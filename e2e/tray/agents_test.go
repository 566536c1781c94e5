//go:build guest && linux

package tray

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

func TestConnectingAClient(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.startPanel()
	o := &owner{person: s.tray(), s: s}
	o.sees("No sandboxes", idle)
	connected := func() bool {
		settings, _ := os.ReadFile(filepath.Join(s.dir, ".config/Claude/claude_desktop_config.json")) // A missing file holds nothing.
		return strings.Contains(string(settings), s.home)
	}
	tokens := func() []client.Token {
		list, err := s.daemon().Tokens(t.Context())
		must(t, err)
		return list.Tokens[1:]
	}

	s.write(".config/Claude/claude_desktop_config.json", "{oops")
	o.choose("Connect an AI app")
	window := o.lookFor("connect", lastX, buttonsY)
	o.click(window, lastX, buttonsY)
	o.look(1, "connect-refused")
	require.Empty(t, tokens())

	s.write(".config/Claude/claude_desktop_config.json", "{}")
	o.click(o.open(1), 23, 229)
	o.click(o.look(1, "connect-offline"), lastX, buttonsY)
	o.soon("the client to be connected", connected)
	require.Equal(t, client.ProfileOffline, tokens()[0].Profile)

	o.key(o.look(1, "connected"), "Escape")
	o.open(0)
	o.choose("Settings")
	o.click(o.look(1, "settings"), 100, 240)
	o.click(o.look(1, "settings-apps"), 275, 200)
	o.click(o.look(2, "disconnect"), lastX, buttonsY)
	o.soon("the client to be disconnected", func() bool { return !connected() })
	require.Empty(t, tokens())
	o.look(1, "disconnected")
}

// savesAnOfferedFile makes a folder for it, in the first one of the home.
func (o *owner) savesAnOfferedFile() {
	o.run("echo paid >report.txt")
	_, err := o.c.RequestApproval(o.t.Context(), o.id, client.ApprovalRequest{Kind: client.ApprovalFiles, Paths: []string{"report.txt"}})
	must(o.t, err)
	const saveX, firstFolderX, firstFolderY = 45, 300, 115
	o.click(o.lookFor("request-files", saveX, answersY-lineHeight), saveX, answersY-lineHeight)
	o.click(o.look(2, "picker-files"), firstFolderX, firstFolderY)
	o.click(o.look(2, "picker-files-inside"), 60, buttonsY)
	form := o.look(3, "picker-new-folder")
	o.typeAt(form, 300, 96, "Paid")
	o.click(form, lastX, buttonsY)
	o.click(o.look(2, "picker-files-made"), lastX, buttonsY)
	o.awaitFile("Photos/Paid/report.txt", "paid\n")
	o.awaitApprovals(0)
	o.click(o.look(1, "request-files-saved"), lastX, buttonsY)
	o.open(0)
}
