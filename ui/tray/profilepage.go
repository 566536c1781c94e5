package tray

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"belljar/app/client"
)

func loadProfiles(ctx context.Context, c *client.Client) (func(*sheet), error) {
	list, err := c.Profiles(ctx)
	return func(s *sheet) {
		s.Intro = "A profile says which sites and secrets a new sandbox may use. Sandboxes that exist keep what they have."
		edit := func(name string) job {
			return func(ctx context.Context) (string, error) { return s.tray.editProfile(ctx, name) }
		}
		s.Buttons = []Control{s.button("", "New profile…", edit("")).toned(ToneMain)}
		for _, p := range list.Profiles {
			text := describeSites(p.Network)
			if len(p.Secrets) > 0 {
				text += "\nSecrets: " + some(p.Secrets)
			}
			for _, folder := range p.Folders {
				text += "\nShares the folder " + visible(folder.Path)
			}
			verb, done, loses := "Delete", "deleted", "Its sites and saved sign-ins are erased."
			if p.BuiltIn {
				verb, done, loses = "Reset", "as it was at first", "It goes back to how it came with Belljar, and its saved sign-ins are erased."
			}
			question := &Dialog{Title: verb + " the profile " + quote(p.Name) + "?", Text: loses + " Sandboxes that exist keep what they have.", Confirm: verb}
			remove := s.calling(question, "The profile "+quote(p.Name)+" is "+done+".", func(ctx context.Context, c *client.Client) error { return c.DeleteProfile(ctx, p.Name) })
			s.add(Card{
				Key: p.Name, Title: oneLine(p.Name), Text: text, Warning: plainly(p.Warnings...),
				Buttons: []Control{s.button(p.Name, "Edit…", edit(p.Name)), s.button(p.Name, verb+"…", remove)},
			})
		}
	}, err
}

const agentsMayChoose = "Agents may choose this profile by themselves"

// editProfile makes a new one if name is empty.
func (t *Tray) editProfile(ctx context.Context, name string) (outcome string, err error) {
	p := &client.Profile{Network: client.Network{Default: client.NetworkAsk}}
	secrets := &Field{Kind: TickField, Label: "Secrets"}
	err = t.call(ctx, func(c *client.Client) error {
		list, err := c.Secrets(ctx)
		if err != nil {
			return err
		}
		for _, secret := range list.Secrets {
			secrets.Options = append(secrets.Options, secret.Name)
		}
		if name != "" {
			p, err = c.Profile(ctx, name)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	// One that is no longer stored can still be unticked.
	secrets.Options, secrets.Picked = slices.Compact(slices.Sorted(slices.Values(append(secrets.Options, p.Secrets...)))), p.Secrets
	naming, sites := &Field{Label: "Name", Example: "One word, such as shopping"}, newSiteFields(p.Network)
	agents := &Field{Kind: TickField, Options: []string{agentsMayChoose}}
	if p.Agents {
		agents.Picked = []string{agentsMayChoose}
	}
	form := Form{Title: "The profile " + quote(name), Text: "A change holds for sandboxes that start from now on.", Fields: sites.all(), Confirm: "Save"}
	if name == "" {
		form.Title, form.Text, form.Fields = "New profile", "Allow only the sites that the work needs.", append([]*Field{naming}, form.Fields...)
	}
	if len(secrets.Options) > 0 {
		form.Fields = append(form.Fields, secrets)
	}
	form.Fields = append(form.Fields, agents)
	return t.fillIn(ctx, form, func(c *client.Client) (string, error) {
		now, err := profileToChange(ctx, c, name, naming.Text)
		if err != nil {
			return "", err
		}
		now.Network, now.Secrets, now.Agents = sites.applyTo(now.Network), secrets.Picked, agents.picked(agentsMayChoose)
		_, err = c.SetProfile(ctx, now.Name, *now)
		return "The profile " + quote(now.Name) + " is saved.", err
	})
}

func profileToChange(ctx context.Context, c *client.Client, name, typed string) (*client.Profile, error) {
	if name != "" {
		return c.Profile(ctx, name)
	}
	name, err := newName(typed)
	if err != nil {
		return nil, err
	}
	if _, err := c.Profile(ctx, name); err == nil {
		return nil, fmt.Errorf("There is a profile called %s already. Choose another name.", name)
	}
	return &client.Profile{Name: name}, nil
}

// newName takes "My shop" for my-shop.
func newName(typed string) (string, error) {
	if name := strings.ToLower(strings.Join(strings.Fields(typed), "-")); name != "" {
		return name, nil
	}
	return "", errors.New("Give it a name.")
}
