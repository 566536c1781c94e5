package tray

import (
	"context"
	"time"

	"belljar/app/client"
)

func loadHistory(ctx context.Context, c *client.Client) (func(*sheet), error) {
	const most = 50
	history, err := c.History(ctx)
	return func(s *sheet) {
		s.Intro = "A sandbox's timeline is kept for a while after it is deleted, and so are changes that you have not reviewed."
		if len(history.Sandboxes) > most {
			s.Intro += " Only the last " + count(most, "is", "are") + " shown."
		}
		for _, past := range history.Sandboxes[:min(most, len(history.Sandboxes))] {
			card := s.pastCard(past)
			if past.Timeline || past.Recording {
				question := &Dialog{Title: "Erase the timeline of " + oneLine(past.Name) + "?", Text: "This cannot be undone. " + changesAreKept, Confirm: "Erase"}
				erase := func(ctx context.Context, c *client.Client) error { return c.RemoveHistory(ctx, past.ID) }
				card.Buttons = append(card.Buttons, s.button(past.ID, "Erase timeline…", s.calling(question, "The timeline is erased.", erase)))
			}
			s.add(card)
		}
		s.ifEmpty("Nothing is kept", "Sandboxes appear here once they are deleted.")
	}, err
}

func (s *sheet) pastCard(past client.PastSandbox) Card {
	card := Card{Key: past.ID, Title: oneLine(past.Name), Text: "Deleted at " + clock(past.DeletedAt, time.Now()) + "."}
	if past.Unreviewed {
		card.Status, card.Buttons = "Changes wait for your review", []Control{s.command(past.ID, "Review changes…", ReviewChanges).toned(ToneMain)}
	}
	if past.Timeline {
		card.Buttons = append(card.Buttons, s.command(past.ID, "Show timeline", Timeline))
	}
	return card
}
