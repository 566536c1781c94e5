//go:build guest && linux

package tray

import (
	"bytes"
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

// Where the first sandbox's buttons are in the main window, while it has no banner.
const (
	actionsY, takeOverX, checkpointX, suspendX = 228, 321, 563, 657
	stopX, stopY, bannerButtonX, bannerButtonY = 100, -36, -90, 28
)

func (o *owner) usesTheMainWindow() {
	ctx := o.t.Context()
	secret, err := os.ReadFile(filepath.Join(o.s.home, "agent.token"))
	must(o.t, err)
	agent := client.New(o.c.URL(), string(secret))
	defer agent.Close()
	_, err = o.c.Update(ctx, o.id, client.UpdateRequest{Agents: new(true)})
	must(o.t, err)

	o.choose("Open Belljar")
	window := o.look(1, "main-opened")
	thumbnail := func() []byte { return o.capture(image.Rect(230, 80, 420, 190).Add(window.Min)).Pix }
	before := thumbnail()
	_, err = agent.Act(ctx, o.id, client.ActionsRequest{Actions: []client.Action{{Type: "open", Target: "/home"}}})
	must(o.t, err)
	_, err = agent.Exec(ctx, o.id, client.ExecRequest{Command: "touch /tmp/ticks; (until [ -e /tmp/word ]; do echo >>/tmp/ticks; sleep 0.1; done) >/dev/null 2>&1 &"})
	must(o.t, err)
	o.soon("the thumbnail to follow the screen", func() bool { return !bytes.Equal(before, thumbnail()) })
	o.look(1, "main")

	o.click(window, stopX, stopY)
	o.soon("agents to be stopped", func() bool { return o.sandbox().TakenOver })
	_, err = agent.Cursor(ctx, o.id)
	require.ErrorContains(o.t, err, "stopped all agents")
	ticks := o.run("cat /tmp/ticks")
	require.Equal(o.t, ticks, o.run("sleep 0.5; cat /tmp/ticks"), "the agent's command is frozen")
	o.click(o.look(1, "main-stopped"), bannerButtonX, bannerButtonY)
	o.soon("agents to work again", func() bool { return !o.sandbox().TakenOver && o.run("cat /tmp/ticks") != ticks })
	o.run("echo before >/tmp/word")

	o.click(o.look(1, "main-released"), checkpointX, actionsY)
	o.soon("the checkpoint", func() bool {
		list, err := o.c.Checkpoints(ctx, o.id)
		return err == nil && len(list.Checkpoints) == 1
	})
	o.run("echo after >/tmp/word")
	o.choose(o.name, "Roll back")
	o.click(o.look(2, "roll-back"), lastX, buttonsY)
	o.soon("the rollback", func() bool {
		result, err := o.c.Exec(ctx, o.id, client.ExecRequest{Command: "cat /tmp/word"})
		return err == nil && result.Stdout == "before\n"
	})

	o.click(o.look(1, "main-rolled-back"), suspendX, actionsY)
	o.sees("– suspended", idle)
	o.click(o.look(1, "main-suspended"), suspendX, actionsY)
	o.sees("– ready, not hardware-isolated", busy)

	// Tab passes the topics, Stop all agents, the page's two buttons and View.
	o.write("no-browser", "")
	o.click(o.look(1, "main-resumed"), 100, -120)
	o.xdotool(append(append([]string{"key"}, slices.Repeat([]string{"Tab"}, 14)...), "Return")...)
	o.click(o.look(2, "no-browser"), lastX, buttonsY)
	require.True(o.t, o.sandbox().TakenOver)
	must(o.t, os.Remove(filepath.Join(o.dir, "no-browser")))
	o.click(o.look(1, "main-taken-over"), takeOverX, actionsY)
	o.soon("the hand-back", func() bool { return !o.sandbox().TakenOver })

	o.xdotool("key", "ctrl+9")
	o.click(o.look(1, "main-general"), 240, 137)
	o.soon("the start at login", func() bool {
		entry, _ := os.ReadFile(filepath.Join(o.dir, ".config/autostart/belljar.desktop")) // A missing file holds nothing.
		return strings.Contains(string(entry), "belljar-tray")
	})
	o.xdotool("key", "Escape")
	o.open(0)
}
