package macimage

import (
	"context"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/guest/wire"
)

const windowTitle = "New macOS"

// missing names the lists in System Settings in which the agent is not switched on.
func missing(s wire.MacStatus) (lists []string) {
	if !s.Screen {
		lists = append(lists, "Screen & System Audio Recording")
	}
	switch {
	case s.Input:
	case majorOf(s.OSVersion) >= 27:
		lists = append(lists, "Device Control and Data Access")
	default:
		lists = append(lists, "Accessibility")
	}
	if s.FilesRefused {
		lists = append(lists, "Full Disk Access")
	}
	return lists
}

func lacksPermissions(s wire.MacStatus) error {
	return fault.New(fault.GuestFailed, "macOS has not given Belljar's agent the permission %s.", strings.Join(missing(s), ", nor ")).
		WithHint("Set it up again from the tray or the command line, which show what to click. What was downloaded or installed is kept.")
}

func guide(s wire.MacStatus, password string) *client.Guide {
	steps := []string{"In the window “" + windowTitle + "”, not on your own Mac, open System Settings > Privacy & Security."}
	for _, list := range missing(s) {
		steps = append(steps, "Open "+list+", and switch "+wire.MacAppName+" on.")
	}
	return &client.Guide{Username: wire.MacAdmin, Password: password, Steps: append(steps,
		"When macOS asks for an administrator, type the name and the password below.",
		"If it offers Quit & Reopen, or asks to bypass the window picker, agree.",
		"Leave the window open. It closes by itself when all is set.",
	)}
}

// askForClicks shows the guest and what to do in it, and waits for that.
func (j *job) askForClicks(ctx context.Context, status wire.MacStatus, password string) error {
	j.say("Waiting for your clicks in macOS", 91)
	return j.boot(ctx, windowTitle, func(ctx context.Context, g *guest) error {
		if _, err := g.await(ctx, hasDesktop); err != nil {
			return err
		}
		if err := g.Guest().AskMacPermissions(ctx); err != nil {
			return err
		}
		j.watcher.Progress(client.Progress{Step: j.said.Step, Percent: j.said.Percent, Guide: guide(status, password)})
		_, err := g.await(ctx, hasPermissions)
		return err
	})
}
