package tray

import (
	"cmp"
	"context"

	"belljar/app/client"
)

func loadApps(ctx context.Context, _ *client.Client) (func(*sheet), error) {
	list, err := client.Connections(ctx)
	return func(s *sheet) {
		s.Intro = "A connected AI app can start sandboxes of its own, and work in them while you watch."
		s.Buttons = []Control{s.command("", "Connect an AI app…", ConnectAgent).toned(ToneMain)}
		var others []string
		for _, app := range list.Clients {
			if !app.Connected {
				others = append(others, app.Title)
				continue
			}
			disconnect := func(ctx context.Context) (string, error) {
				if !s.tray.shell.Ask(Dialog{Title: "Disconnect " + app.Title + "?", Text: "It loses the use of its sandboxes at once. You can connect it again later.", Confirm: "Disconnect"}) {
					return "", nil
				}
				_, err := client.RemoveConnection(ctx, app.Name)
				return app.Title + " is disconnected. Restart it, so that it notices.", err
			}
			s.add(Card{
				Key: app.Name, Title: app.Title, Status: "Connected", Text: "Its sandboxes get the profile " + quote(cmp.Or(app.Profile, client.ProfileAsk)) + ".",
				Buttons: []Control{s.button(app.Name, "Disconnect…", disconnect)},
			})
		}
		s.ifEmpty("No app is connected", "Apps that can be connected: "+some(others)+".")
	}, err
}
