package tray

import (
	"context"
	"time"

	"belljar/app/client"
)

func loadSignIns(ctx context.Context, c *client.Client) (func(*sheet), error) {
	list, err := c.Profiles(ctx)
	return func(s *sheet) {
		s.Intro = "A sandbox's browser forgets everything, unless its profile keeps you signed in. Any agent that gets such a sandbox can use those accounts."
		for _, p := range list.Profiles {
			card := Card{Key: p.Name, Title: "The profile " + quote(p.Name), Text: sentence(describeReach(p.Network)) + ".", On: p.Remember}
			card.Switch = s.button(p.Name, "Keep me signed in", s.calling(nil, "", func(ctx context.Context, c *client.Client) error {
				now, err := c.Profile(ctx, p.Name)
				if err == nil {
					now.Remember = !p.Remember
					_, err = c.SetProfile(ctx, p.Name, *now)
				}
				return err
			}))
			if p.Remember {
				card.Warning = plainly(p.Warnings...)
			}
			if kept := p.Remembered; kept != nil {
				card.Text, card.Buttons = card.Text+" "+describeBrowserData(*kept), []Control{s.command(p.Name, "Forget the sign-ins…", Forget)}
			}
			s.add(card)
		}
	}, err
}

func describeBrowserData(kept client.BrowserData) string {
	text := "No sign-ins are saved yet."
	if kept.SavedAt != nil {
		text = "Sign-ins were saved at " + clock(*kept.SavedAt, time.Now()) + " (" + size(kept.Bytes) + ")."
	}
	if kept.Sandbox != "" {
		text += " In use by the sandbox " + oneLine(kept.SandboxName) + "."
	}
	return text
}
