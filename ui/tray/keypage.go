package tray

import (
	"context"

	"belljar/app/client"
)

func loadKeys(ctx context.Context, c *client.Client) (func(*sheet), error) {
	list, err := c.ModelKeys(ctx)
	return func(s *sheet) {
		s.Intro = "“Run a task” needs a key from one of these AI companies, which bills you for its use. A key never enters a sandbox. Connected apps need none."
		for _, key := range list.Keys {
			name := vendorLabels[key.Vendor]
			set := func(ctx context.Context) (string, error) { return s.tray.editKey(ctx, key.Vendor) }
			if !key.Stored {
				s.add(Card{Key: name, Title: name, Text: "No key.", Buttons: []Control{s.button(name, "Add a key…", set)}})
				continue
			}
			question := &Dialog{Title: "Remove your " + name + " key?", Text: "Tasks that use it stop at once.", Confirm: "Remove"}
			remove := s.calling(question, "The key is removed.", func(ctx context.Context, c *client.Client) error { return c.DeleteModelKey(ctx, key.Vendor) })
			s.add(Card{
				Key: name, Title: name, Status: "Ready for tasks", Text: storeWords[key.Store] + " Tasks use the model " + oneLine(key.Model) + ".",
				Buttons: []Control{s.button(name, "Replace…", set), s.button(name, "Remove…", remove)},
			})
		}
	}, err
}

func (t *Tray) editKey(ctx context.Context, vendor client.Vendor) (outcome string, err error) {
	name, key := vendorLabels[vendor], &Field{Kind: HiddenField, Label: "Key", Example: "Paste it here"}
	form := Form{Title: "Your " + name + " key", Text: "You find it in your account on " + name + "'s website, under “API keys”.", Fields: []*Field{key}, Confirm: "Save"}
	return t.fillIn(ctx, form, func(c *client.Client) (string, error) {
		_, err := c.SetModelKey(ctx, vendor, key.Text)
		return "The key is saved.", err
	})
}
