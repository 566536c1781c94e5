package macimage_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/macimage/mactest"
	"belljar/ui/tray"
)

// desk is the tray's desktop, and its one window.
type desk struct {
	tray.Shell
	model  atomic.Pointer[tray.MacSetup]
	view   atomic.Pointer[tray.MacSetupView]
	opened atomic.Int32
	viewed atomic.Bool
}

func (d *desk) Show(tray.Menu)              {}
func (d *desk) Raise()                      {}
func (d *desk) Close()                      { d.view.Store(nil) }
func (d *desk) Draw(view tray.MacSetupView) { d.view.Store(&view) }
func (d *desk) Open(string) error           { d.viewed.Store(true); return nil }

func (d *desk) MacSetupWindow(model *tray.MacSetup) tray.Window[tray.MacSetupView] {
	d.model.Store(model)
	d.opened.Add(1)
	return d
}

func TestTheTraySetsMacOSUp(t *testing.T) {
	s, d := newScene(t), new(desk)
	menu := tray.New(d, func(ctx context.Context, _ bool) (*client.Client, error) {
		return client.Connect(ctx, client.Options{})
	})
	menu.OfferMacOS()
	shows := func(title string) (view *tray.MacSetupView) {
		t.Helper()
		require.Eventually(t, func() bool { view = d.view.Load(); return view != nil && view.Title == title }, 30*time.Second, 10*time.Millisecond, title)
		return view
	}
	const choosing = "Where should macOS come from?"
	menu.Do(t.Context(), tray.Command{Verb: tray.CreateMac})
	require.Equal(t, tray.FromApple, shows(choosing).Form.Source)
	model := d.model.Load()

	model.Fill(tray.MacForm{Source: tray.FromFile})
	require.False(t, shows(choosing).CanConfirm)
	model.Fill(tray.MacForm{Source: tray.FromFile, Text: s.ipsw("14.0")})
	model.Confirm(tray.MacChoosing)
	require.Contains(t, shows(choosing).Failure, "macOS 15 or later")

	model.Fill(tray.MacForm{Source: tray.FromRegistry, Text: s.push(mactest.Lume, freshVolume("15.1", "new-format", "lume"))})
	model.Confirm(tray.MacChoosing)
	require.Contains(t, shows("Before you go ahead").Text, "this Mac's kernel")
	model.Confirm(tray.MacChoosing)
	require.Equal(t, tray.MacConsenting, d.view.Load().Stage, "a second click on Continue accepts nothing")
	model.Confirm(tray.MacConsenting)
	model.Closed()
	s.write("typed", shows("macOS needs a few clicks from you").Progress.Guide.Password)
	require.EqualValues(t, 2, d.opened.Load(), "the window comes back when the person is needed")

	shows("macOS 15.1 is set up")
	model.Confirm(tray.MacDone)
	require.Eventually(t, d.viewed.Load, 30*time.Second, 10*time.Millisecond)
	list, err := s.owner.List(t.Context())
	require.NoError(t, err)
	require.Equal(t, "macos", list.Sandboxes[0].Image)

	s.write("agent", "the second agent")
	menu.Do(t.Context(), tray.Command{Verb: tray.SetUpMac})
	require.Equal(t, tray.FromBase, shows(choosing).Form.Source)
}
