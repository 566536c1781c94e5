package tray

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"belljar/app/client"
)

const (
	desktopImage = "linux"
	day          = 24 * time.Hour
	// oldAfter is about as long as a browser goes without a security fix.
	oldAfter = 30 * day
)

func loadStorage(ctx context.Context, c *client.Client) (func(*sheet), error) {
	images, imagesErr := c.Images(ctx)
	checkpoints, err := c.Checkpoints(ctx, "")
	return func(s *sheet) {
		var saved int64
		checkpoints.Checkpoints = slices.DeleteFunc(checkpoints.Checkpoints, func(c client.Checkpoint) bool { return client.IsRemote(c.ID) })
		for _, checkpoint := range checkpoints.Checkpoints {
			saved += checkpoint.Bytes
		}
		s.Intro = fmt.Sprintf("An image is what a new sandbox starts from. Images take %s of your disk, and checkpoints %s.", size(images.Bytes), size(saved))
		s.Buttons = []Control{s.button("", "Clean up…", s.tray.cleanUp)}
		desktop := newestDesktop(images.Images)
		s.add(s.desktopCard(desktop))
		for _, img := range images.Images {
			if desktop == nil || img.Digest != desktop.Digest {
				s.add(s.imageCard(img))
			}
		}
		for _, checkpoint := range checkpoints.Checkpoints {
			s.add(s.checkpointCard(checkpoint))
		}
	}, cmp.Or(imagesErr, err)
}

func newestDesktop(images []client.Image) (newest *client.Image) {
	for i, img := range images {
		if img.Name == desktopImage && (newest == nil || img.Created.After(newest.Created)) {
			newest = &images[i]
		}
	}
	return newest
}

func isOld(img client.Image, now time.Time) bool {
	return !img.Created.IsZero() && now.Sub(img.Created) >= oldAfter
}

func age(img client.Image, now time.Time) string {
	switch days := int(now.Sub(img.Created) / day); {
	case img.Created.IsZero():
		return "Of unknown age"
	case days < 1:
		return "Less than a day old"
	default:
		return count(days, "day", "days") + " old"
	}
}

// rebuild is the making of a new desktop image, which outlasts the main window.
type rebuild struct {
	progress client.Progress
	cancel   context.CancelFunc
}

// desktopCard takes nil if there is no desktop image yet.
func (s *sheet) desktopCard(img *client.Image) Card {
	card := Card{Key: "desktop", Title: "The Linux desktop", Status: "Not installed yet", Text: "The first sandbox installs it."}
	if img != nil {
		card.Status, card.Warning = age(*img, time.Now()), plainly(img.Damaged)
		card.Text = "It takes " + size(img.Bytes) + ". Its browser gets security fixes only when you rebuild it."
		card.Buttons = []Control{s.command("", "Rebuild…", Rebuild)}
		if isOld(*img, time.Now()) {
			card.Warning, card.Buttons[0].Tone = cmp.Or(card.Warning, "Its browser is probably missing security fixes by now."), ToneMain
		}
	}
	if r := s.state.rebuild; r != nil {
		card.Status, card.Text, card.Warning, card.Progress = "Being rebuilt", "You can go on working, and close this window.", "", new(r.progress)
		card.Buttons = []Control{s.button("desktop", "Cancel", func(context.Context) (string, error) {
			r.cancel()
			return "", nil
		})}
	}
	return card
}

func (t *Tray) rebuildDesktop(ctx context.Context) error {
	command := Command{Verb: Rebuild}
	if !t.confirm(command, Dialog{
		Title: "Rebuild the Linux desktop?", Confirm: "Rebuild", Harmless: true,
		Text: "Belljar downloads today's browser and programs from Debian, a few hundred megabytes. That takes some minutes.\n\n" +
			"New sandboxes get the new desktop. Those that exist stay as they are.",
	}) {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer t.begin(command)()
	r := &rebuild{progress: client.Progress{Step: "Getting ready"}, cancel: cancel}
	t.update(func(s *state) { s.rebuild = r })
	defer t.update(func(s *state) { s.rebuild = nil })
	err := t.call(ctx, func(c *client.Client) error {
		_, err := c.BuildImage(ctx, client.BuildRequest{Force: true}, func(p client.Progress) { t.update(func(*state) { r.progress = p }) })
		return err
	})
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return nil
	case err == nil:
		t.shell.Notify("The Linux desktop is up to date", "New sandboxes get it from now on.")
	}
	return err
}

func (s *sheet) imageCard(img client.Image) Card {
	name := quote(img.Name)
	card := Card{Key: img.Digest, Title: "The image " + name, Text: age(img, time.Now()) + ". It takes " + size(img.Bytes) + ".", Warning: plainly(img.Damaged)}
	if img.Name == desktopImage {
		card.Title = "An earlier Linux desktop"
	}
	question := &Dialog{Title: "Remove the image " + name + "?", Text: "To use it again, you would have to download or set it up anew.", Confirm: "Remove"}
	remove := s.calling(question, "The image is removed.", func(ctx context.Context, c *client.Client) error { return c.RemoveImage(ctx, img.Digest) })
	if img.InUse {
		card.Text, remove = card.Text+" A sandbox or a checkpoint needs it.", nil
	}
	card.Buttons = []Control{s.button(img.Digest, "Remove…", remove)}
	return card
}

func (s *sheet) checkpointCard(checkpoint client.Checkpoint) Card {
	name := quote(checkpoint.Name)
	card := Card{Key: checkpoint.ID, Title: "The checkpoint " + name}
	card.Text = fmt.Sprintf("Taken of %s at %s. It takes %s.", cmp.Or(oneLine(checkpoint.SandboxName), "a sandbox"), clock(checkpoint.CreatedAt, time.Now()), size(checkpoint.Bytes))
	question := &Dialog{Title: "Delete the checkpoint " + name + "?", Text: "You can then no longer roll back to it.", Confirm: "Delete"}
	remove := s.calling(question, "The checkpoint is deleted.", func(ctx context.Context, c *client.Client) error { return c.DeleteCheckpoint(ctx, checkpoint.ID) })
	if checkpoint.Pinned {
		card.Text, remove = card.Text+" It is pinned, so it stays.", nil
	}
	card.Buttons = []Control{s.button(checkpoint.ID, "Delete…", remove)}
	return card
}

func (t *Tray) cleanUp(ctx context.Context) (outcome string, err error) {
	if !t.shell.Ask(Dialog{
		Title: "Clean up?", Confirm: "Clean up", Harmless: true,
		Text: "This removes earlier versions of images, damaged images and unfinished downloads. All that a sandbox or a checkpoint needs stays.",
	}) {
		return "", nil
	}
	err = t.call(ctx, func(c *client.Client) error {
		pruned, err := c.PruneImages(ctx, client.PruneImagesRequest{})
		if outcome = "There was nothing to clean up."; err == nil && (pruned.Bytes > 0 || len(pruned.Images) > 0) {
			outcome = "Cleaning up freed " + size(pruned.Bytes) + "."
		}
		return err
	})
	return outcome, err
}
