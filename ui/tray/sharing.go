package tray

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"belljar/app/client"
)

// Progress is what a window shows while a copy is under way.
type Progress struct {
	Title, Step string
	// Percent is negative until it is known.
	Percent int
}

// withProgress runs work under a window whose Cancel button ends its context.
func (t *Tray) withProgress(ctx context.Context, title string, work func(context.Context, func(client.Progress)) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	window := t.shell.ProgressWindow(cancel)
	defer window.Close()
	window.Draw(Progress{Title: title, Step: "Looking at the files", Percent: -1})
	return work(ctx, func(p client.Progress) {
		window.Draw(Progress{Title: title, Step: oneLine(p.Step), Percent: p.Percent})
	})
}

func sharingTitle(path string) string { return "Sharing " + oneLine(filepath.Base(path)) }

func (t *Tray) share(ctx context.Context, sandbox string, folder client.Folder) (shared *client.SharedFolder, err error) {
	err = t.withProgress(ctx, sharingTitle(folder.Path), func(ctx context.Context, progress func(client.Progress)) error {
		return t.call(ctx, func(c *client.Client) error {
			shared, err = c.Share(ctx, sandbox, folder, progress)
			return err
		})
	})
	return shared, err
}

// reportLeftOut waits for a sandbox to be ready, and speaks up if files of its
// folders could not be copied.
func (t *Tray) reportLeftOut(ctx context.Context, sandbox string) {
	var list *client.FolderList
	err := t.call(ctx, func(c *client.Client) (err error) {
		if _, err = c.WaitReady(ctx, sandbox, nil); err == nil {
			list, err = c.Folders(ctx, sandbox)
		}
		return err
	})
	if err != nil {
		return // The menu and the viewer say why a sandbox did not start.
	}
	for _, folder := range list.Folders {
		if len(folder.Skipped) > 0 {
			t.shell.Ask(sharedReport(folder))
		}
	}
}

func sharedReport(folder client.SharedFolder) Dialog {
	name := oneLine(folder.Name)
	return Dialog{
		Title: name + " is shared",
		Text: fmt.Sprintf("The sandbox has a copy of %s, in its folder Shared/%s. Your own folder changes only when you review and apply.",
			count(folder.Files, "file", "files"), name),
		Details: leftOut(folder),
	}
}

func leftOut(folder client.SharedFolder) string {
	var lines []string
	if len(folder.Skipped) > 0 {
		lines = append(lines, "Could not be copied:")
	}
	for _, skipped := range folder.Skipped {
		lines = append(lines, "• "+visible(skipped.Path)+": "+oneLine(skipped.Reason))
	}
	if len(folder.Hidden) > 0 {
		lines = append(lines, "Kept from the sandbox, as they may hold passwords or keys:")
	}
	for _, path := range folder.Hidden {
		lines = append(lines, "• "+visible(path))
	}
	if folder.Truncated {
		lines = append(lines, "There are more than can be listed.")
	}
	return strings.Join(lines, "\n")
}
