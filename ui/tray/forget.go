package tray

import (
	"context"

	"belljar/app/client"
)

// listRemembering names the profiles that have sign-ins to forget. It has none
// while config.toml is broken, which the menu says already.
func listRemembering(ctx context.Context, c *client.Client) (names []string) {
	if list, err := c.Profiles(ctx); err == nil {
		for _, p := range list.Profiles {
			if p.Remembered != nil {
				names = append(names, p.Name)
			}
		}
	}
	return names
}

func (s *state) forgetItems() (items []Item) {
	for _, name := range s.remembering {
		items = append(items, s.unlessPending("Forget the sign-ins of "+oneLine(name)+"…", Command{Forget, name}))
	}
	return items
}

func (t *Tray) forget(ctx context.Context, command Command) error {
	return t.call(ctx, func(c *client.Client) error {
		p, err := c.Profile(ctx, command.Sandbox)
		if err != nil || !t.confirm(command, forgetQuestion(*p)) {
			return err
		}
		defer t.begin(command)()
		err = c.ForgetBrowser(ctx, p.Name)
		names := listRemembering(ctx, c)
		t.update(func(s *state) { s.remembering = names })
		return err
	})
}

func forgetQuestion(p client.Profile) Dialog {
	text := "The browser's cookies, site data, bookmarks and history are erased from this computer, and the profile's next sandbox starts signed out."
	if p.Remembered != nil && p.Remembered.Sandbox != "" {
		text += "\n\nThe sandbox " + oneLine(p.Remembered.SandboxName) + " stays signed in until you delete it."
	}
	return Dialog{Title: "Forget the sign-ins of " + oneLine(p.Name) + "?", Text: text, Confirm: "Forget"}
}
