package tray

import (
	"context"
	"slices"
	"time"

	"belljar/app/client"
)

// listCheckpointed gives the IDs of the sandboxes that can be rolled back. A daemon
// that cannot say has none.
func listCheckpointed(ctx context.Context, c *client.Client) (ids []string) {
	if list, err := c.Checkpoints(ctx, ""); err == nil {
		for _, checkpoint := range list.Checkpoints {
			ids = append(ids, checkpoint.Sandbox)
		}
	}
	return ids
}

func (t *Tray) checkpoint(ctx context.Context, command Command) error {
	defer t.begin(command)()
	return t.call(ctx, func(c *client.Client) error {
		made, err := c.CreateCheckpoint(ctx, command.Sandbox, client.CheckpointRequest{})
		if err != nil {
			return err
		}
		text := "Choose Roll back to return to this moment."
		if !made.Memory {
			text = "It holds the files, but not the open windows. " + text
		}
		t.shell.Notify("Checkpoint "+plainName(made.Name)+" was taken", text)
		return nil
	})
}

func (t *Tray) rollBack(ctx context.Context, command Command) error {
	return t.call(ctx, func(c *client.Client) error {
		sandbox, err := c.Get(ctx, command.Sandbox)
		if err != nil {
			return err
		}
		list, err := c.Checkpoints(ctx, sandbox.ID)
		if err != nil || len(list.Checkpoints) == 0 {
			return err
		}
		slices.Reverse(list.Checkpoints)
		question := rollBackQuestion(*sandbox, list.Checkpoints, time.Now())
		if !t.confirm(command, question) {
			return nil
		}
		defer t.begin(command)()
		_, err = c.Rollback(ctx, sandbox.ID, list.Checkpoints[question.Selection.Picked].ID)
		if client.IsCode(err, client.CodeNotFound) { // The menu does not show a checkpoint go.
			t.shell.Ask(failure("The sandbox was not rolled back", err))
		}
		return err
	})
}

func rollBackQuestion(s client.Sandbox, newestFirst []client.Checkpoint, now time.Time) Dialog {
	choice := new(Selection)
	for _, checkpoint := range newestFirst {
		label := oneLine(checkpoint.Name) + ", taken at " + clock(checkpoint.CreatedAt, now)
		if !checkpoint.Memory {
			label += " (files only)"
		}
		choice.Options = append(choice.Options, label)
	}
	text := "Its files and windows go back to how they were at this checkpoint, and what was done since is lost. What it may reach stays as it is now."
	if sharesFolders(s) {
		text += "\n\n" + changesAreKept
	}
	return Dialog{Title: "Roll back " + oneLine(s.Title()) + "?", Text: text, Selection: choice, Confirm: "Roll back"}
}
