package tray

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"belljar/app/client"
)

var storeWords = map[string]string{
	client.StoreKeychain: "Kept in this computer's keychain.",
	client.StoreFile:     "Kept in a file that only you can read.",
}

func loadSecrets(ctx context.Context, c *client.Client) (func(*sheet), error) {
	list, err := c.Secrets(ctx)
	return func(s *sheet) {
		s.Intro = "A secret is a key for an online service. A sandbox can use it on the sites that you name, but never sees it."
		edit := func(secret client.Secret) job {
			return func(ctx context.Context) (string, error) { return s.tray.editSecret(ctx, secret) }
		}
		s.Buttons = []Control{s.button("", "Add a secret…", edit(client.Secret{})).toned(ToneMain)}
		for _, secret := range list.Secrets {
			name := oneLine(secret.Name)
			question := &Dialog{Title: "Delete the secret " + name + "?", Text: "Every sandbox loses it at once. This cannot be undone.", Confirm: "Delete"}
			remove := s.calling(question, "The secret "+name+" is deleted.", func(ctx context.Context, c *client.Client) error { return c.DeleteSecret(ctx, secret.Name) })
			s.add(Card{
				Key: secret.Name, Title: name, Text: "Goes only to: " + some(secret.Hosts) + "\n" + storeWords[secret.Store],
				Buttons: []Control{s.button(secret.Name, "Edit…", edit(secret)), s.button(secret.Name, "Delete…", remove)},
			})
		}
		s.ifEmpty("No secrets", "You need none to browse. To sign in to a website, take the sandbox over and type the password yourself.")
	}, err
}

// editSecret adds one if it has no name.
func (t *Tray) editSecret(ctx context.Context, secret client.Secret) (outcome string, err error) {
	naming := &Field{Label: "Name", Example: "One word, such as github", Text: secret.Name}
	value := &Field{Kind: HiddenField, Label: "Key", Example: "Paste it here"}
	hosts := &Field{Kind: LinesField, Label: "Goes only to", Example: "One site on each line, such as api.github.com", Text: strings.Join(secret.Hosts, "\n")}
	form := Form{Title: "Add a secret", Text: "A sandbox gets it through its profile, or by asking you.", Fields: []*Field{naming, value, hosts}, Confirm: "Save"}
	if secret.Name != "" {
		form.Title, form.Fields, value.Example = "The secret "+quote(secret.Name), form.Fields[1:], "Stored; paste another to replace it"
	}
	return t.fillIn(ctx, form, func(c *client.Client) (string, error) {
		name, err := newName(naming.Text)
		if err != nil {
			return "", err
		}
		list, err := c.Secrets(ctx)
		switch {
		case err != nil:
			return "", err
		case secret.Name == "" && slices.ContainsFunc(list.Secrets, func(other client.Secret) bool { return other.Name == name }):
			return "", fmt.Errorf("There is a secret called %s already. Choose another name.", name)
		case len(hosts.lines()) == 0:
			return "", fmt.Errorf("Name at least one site that %s may go to.", name)
		}
		_, err = c.SetSecret(ctx, name, client.SecretRequest{Value: value.Text, Hosts: hosts.lines()})
		return "The secret " + quote(name) + " is saved.", err
	})
}
