package cli

import (
	"context"
	"os"
	"runtime"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"belljar/app/client"
)

// fullAccess is the link that owners make for themselves.
var fullAccess = client.ViewerLinkRequest{Clipboard: true, Files: true, Terminal: true, Owner: true}

func (a *app) viewCommand() *cobra.Command {
	var (
		request = fullAccess
		revoke  string
		noOpen  bool
	)
	grants := map[string]*bool{"clipboard": &request.Clipboard, "files": &request.Files, "terminal": &request.Terminal, "owner": &request.Owner}
	cmd := &cobra.Command{
		Use:   "view [NAME]",
		Short: "Print a viewer link, and open it if there is a display",
		Long: "Print a viewer link, and open it if there is a display.\n\n" +
			"The link has every grant unless one is turned off, as in --files=false. A view-only link has none. " +
			"Given a deleted sandbox's ID, the link shows its timeline.",
		Example: "  belljar view\n  belljar view work --view-only --ttl 10m --no-open\n  belljar view work --revoke ID",
	}
	f := cmd.Flags()
	f.Var(valueFlag("DURATION", &request.TTLS, parseTTL), "ttl", "how long the link can be opened, from 1m to 24h (default 1h)")
	f.BoolVar(&request.ViewOnly, "view-only", false, "allow watching and nothing else")
	f.BoolVar(&request.Clipboard, "clipboard", true, "grant copy and paste")
	f.BoolVar(&request.Files, "files", true, "grant uploads and downloads")
	f.BoolVar(&request.Terminal, "terminal", true, "grant the terminal tab")
	f.BoolVar(&request.Owner, "owner", true, "grant what only the owner may do")
	f.BoolVar(&noOpen, "no-open", false, "only print the link, as --json does")
	f.StringVar(&revoke, "revoke", "", "revoke the link with this `ID` and close its viewers")
	return onSandbox(cmd, 0, func(ctx context.Context, t target, _ []string) error {
		if f.Changed("revoke") {
			if err := t.RevokeViewerLink(ctx, t.ref, revoke); err != nil {
				return err
			}
			return a.result(map[string]string{"revoked": revoke}, "Revoked %s.", revoke)
		}
		for name, grant := range grants {
			*grant = *grant && (f.Changed(name) || !request.ViewOnly)
		}
		return a.view(ctx, t, request, !noOpen && !a.json)
	})
}

func parseTTL(s string) (int, error) {
	seconds, err := parseSeconds(s)
	if err == nil && seconds == 0 {
		err = usagef("every link expires; write a duration such as 30m or 2h")
	}
	return seconds, err
}

func (a *app) view(ctx context.Context, t target, request client.ViewerLinkRequest, open bool) error {
	link, err := t.ViewerLink(ctx, t.ref, request)
	if err != nil {
		return err
	}
	if err := a.result(link, "%s", link.URL); err != nil {
		return err
	}
	a.note("It can be opened until %s. To revoke it: belljar view %s --revoke %s", localTime(link.ExpiresAt), t.ref, link.ID)
	if open {
		a.openViewer(link.URL)
	}
	return nil
}

// openViewer shows the link in the user's browser, if there is a display.
func (a *app) openViewer(url string) {
	if !hasDisplay(runtime.GOOS, os.Getenv) {
		return
	}
	// A browser must not hold our output open, or a pipeline would wait for it.
	browser.Stdout, browser.Stderr = nil, nil
	opened := make(chan error, 1)
	go func() { opened <- browser.OpenURL(url) }()
	select {
	case err := <-opened:
		if err != nil {
			a.note("No browser could be opened (%v). Open the link yourself.", err)
		}
	case <-time.After(2 * time.Second): // Some openers last as long as the browser.
	}
}

func hasDisplay(goos string, getenv func(string) string) bool {
	if goos == "windows" || goos == "darwin" {
		return getenv("SSH_CONNECTION") == ""
	}
	return getenv("DISPLAY") != "" || getenv("WAYLAND_DISPLAY") != ""
}
