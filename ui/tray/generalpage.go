package tray

import (
	"context"
	"fmt"

	"belljar/app/client"
	"belljar/ui/tray/login"
)

// loadGeneral needs no daemon, so that a problem can be reported without one.
func loadGeneral(ctx context.Context) func(*sheet) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	version, _ := client.InstalledVersion(ctx) // The tray is built without one, and the page can do without.
	starts := login.Enabled()
	return func(s *sheet) {
		s.add(Card{
			Key: "login", Title: "When you log in", Text: "Belljar can be waiting near the clock. It starts no sandbox by itself.", On: starts,
			Switch: s.button("", "Start Belljar when I log in", func(context.Context) (string, error) {
				if err := login.Set(!starts); err != nil {
					return "", fmt.Errorf("That could not be changed: %w.", err)
				}
				return "", nil
			}),
		})
		computer := Card{Key: "computer", Title: "This computer", Text: "Check again that it can run sandboxes, or see what Belljar does."}
		computer.Buttons = []Control{s.command("", "Get started…", GetStarted), s.command("", "Watch the demo", WatchDemo)}
		for _, item := range s.state.setupItems() {
			computer.Buttons = append(computer.Buttons, s.item("", item))
		}
		s.add(computer)
		about := Card{Key: "about", Title: "Belljar " + version, Text: "A problem report is a file that is saved on this computer. Nothing is sent."}
		about.Buttons = []Control{s.command("", "Report a problem…", Report), s.command("", "Quit Belljar", Quit)}
		if s.tray.release != nil {
			about.Buttons = append(about.Buttons, s.command("", "Remove Belljar…", Remove))
		}
		s.add(about)
	}
}
