package macos

import (
	"context"
	"io"
	"slices"
	"time"

	"belljar/guest/agent"
	"belljar/guest/desktop"
	"belljar/guest/pause"
	"belljar/guest/polled"
	"belljar/guest/wire"
)

const pollPause = 100 * time.Millisecond

// Without these, macOS would show only the wallpaper, and drop input in silence.
var (
	errNoScreen = errNoPermission("Screen & System Audio Recording", "see the screen")
	errNoInput  = errNoPermission("Accessibility", "use the mouse, the keyboard and windows")
)

func errNoPermission(name, purpose string) error {
	return wire.Errorf(wire.Unsupported, "macOS has not given %s the permission %s, which it needs to %s. Set the macOS image up again.",
		wire.MacAppName, name, purpose)
}

// Desktop is the role that runs in the user's session.
type Desktop struct {
	Quartz Quartz
	Run    Runner
	// FreshPermissions asks a new process. macOS tells a running one what held at its start.
	FreshPermissions func(context.Context) (Permissions, error)
	// Restart ends this process, which launchd then starts again.
	Restart func()

	polled.Stirrer
	input inputState
}

// Serve answers a Daemon until that goes away.
func (d *Desktop) Serve(daemon io.ReadWriteCloser) {
	server := agent.NewServer()
	desktop.Handle(server, d, func(ctx context.Context, _ *Desktop, target string) error { return d.open(ctx, target) })
	agent.Query(server, wire.OpMacStatus, d.status)
	agent.Command(server, wire.OpMacAsk, func(context.Context, struct{}) error {
		d.Quartz.AskPermissions()
		return nil
	})
	server.ServeSession(daemon)
}

func (d *Desktop) status(ctx context.Context, _ struct{}) (wire.MacStatus, error) {
	now, err := d.FreshPermissions(ctx)
	if err == nil && now != d.Quartz.Permissions() {
		time.AfterFunc(pollPause, d.Restart) // The answer goes out first.
	}
	return wire.MacStatus{Desktop: true, Screen: now.Screen, Input: now.Input}, err
}

// Display returns the desktop itself, which is there for as long as this process is.
func (d *Desktop) Display(context.Context) (*Desktop, error) { return d, nil }

// Await returns once a stage is reached. A desktop that may not be seen never is.
func (d *Desktop) Await(ctx context.Context, stage wire.Stage) (*Desktop, error) {
	for stage == wire.StageDesktop {
		if !d.Quartz.Permissions().Screen {
			return nil, errNoScreen
		}
		if all, _ := d.windowList(); slices.ContainsFunc(all, func(w windowInfo) bool { return w.Owner == "Dock" }) {
			break
		}
		if err := pause.For(ctx, pollPause); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// Clipboard returns the clipboard's text.
func (d *Desktop) Clipboard(_ context.Context, limit int64) (string, error) {
	text := d.Quartz.Clipboard()
	if int64(len(text)) > limit {
		return "", wire.Errorf(wire.TooLarge, "The clipboard holds more than %d bytes.", limit)
	}
	return string(text), nil
}

// SetClipboard replaces all that is on the clipboard.
func (d *Desktop) SetClipboard(text string) error {
	if !d.Quartz.SetClipboard([]byte(text)) {
		return wire.Errorf(wire.Failed, "macOS did not take the text for its clipboard.")
	}
	return nil
}
