// Package fyneshell draws the tray and its windows with Fyne.
package fyneshell

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/theme"
	"github.com/pkg/browser"

	"belljar/ui/tray"
)

// shell is a tray.Shell. Its fields belong to Fyne's thread.
type shell struct {
	app     fyne.App
	desktop desktop.App
	icons   map[tray.Mood]fyne.Resource
	// hasIcon is false where not even a later panel could show one.
	hasIcon bool
	rows    []*row
	do      func(tray.Command)
	rest    rest
	// exiting is set before Fyne takes the tray down; drawing after that panics.
	exiting atomic.Bool
}

// Options say how Run reaches the daemon and the window system.
type Options struct {
	Connect tray.Connector
	// Prepare gets the tray before it runs.
	Prepare func(context.Context, *tray.Tray)
	Events  Events
}

// Run shows the tray until it is quit. It must be called from the main goroutine.
func Run(app fyne.App, options Options) error {
	desk, ok := app.(desktop.App)
	if !ok {
		return errors.New("This system has no tray. Use the belljar command instead.")
	}
	icons, err := drawIcons()
	if err != nil {
		return err
	}
	// A browser's complaints may quote the link, and the ticket in it.
	browser.Stdout, browser.Stderr = nil, nil

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	s := &shell{app: app, desktop: desk, icons: icons, rest: rest{events: options.Events}}
	dress(app)
	// Fyne ends with its last window, so this one stays, and is never shown.
	s.hasIcon = s.startIcon(app.NewWindow("Belljar"))
	app.Lifecycle().SetOnStarted(func() {
		fyne.Do(leaveDock)
		t := tray.New(s, options.Connect)
		s.do = func(command tray.Command) {
			s.rest.stir()
			t.Do(ctx, command)
		}
		onReopen(func() { t.Raise(ctx) })
		options.Prepare(ctx, t)
		go t.Run(ctx)
		go watchPanel(ctx, func(missing bool) { t.PanelMissing(ctx, missing) })
		s.rest.whileOnly(len(app.Driver().AllWindows()))
	})
	app.Run()
	s.exiting.Store(true)
	return nil
}

// Tell shows one dialog in place of the tray, and returns when that is closed.
func Tell(app fyne.App, dialog tray.Dialog) {
	dress(app)
	showDialog(app, dialog, func(bool) {})
	app.Run()
}

func dress(app fyne.App) {
	app.Settings().SetTheme(legible{theme.DefaultTheme()})
	app.SetIcon(appIcon())
}

func (s *shell) Show(menu tray.Menu) {
	s.rest.stir()
	fyne.Do(func() {
		if s.exiting.Load() || !s.hasIcon {
			return
		}
		s.rows = syncRows(s.rows, menu.Items, s.do)
		s.desktop.SetSystemTrayIcon(s.icons[menu.Mood])
		time.AfterFunc(remindAfter, s.remind)
	})
}

const remindAfter = 400 * time.Millisecond

// remind has the panel read the menu once more. A GTK panel can be left with an
// old one after a burst of changes.
func (s *shell) remind() {
	fyne.Do(func() {
		if !s.exiting.Load() {
			s.rows[0].show(s.rows[0].shown)
		}
	})
}

func (s *shell) Ask(dialog tray.Dialog) bool {
	answer := make(chan bool, 1)
	var once sync.Once
	s.rest.stir()
	fyne.Do(func() {
		showDialog(s.app, dialog, func(yes bool) { once.Do(func() { answer <- yes }) })
	})
	return <-answer
}

// Open waits only a little: the opener may last as long as the browser does, and
// then how it ends says nothing about the link.
func (s *shell) Open(url string) error {
	result := make(chan error, 1)
	go func() { result <- browser.OpenURL(url) }()
	select {
	case err := <-result:
		return err
	case <-time.After(10 * time.Second):
		return nil
	}
}

func (s *shell) Reveal(folder string) error { return browser.OpenFile(folder) }

func (s *shell) Exit() {
	s.exiting.Store(true)
	s.rest.stir()
	fyne.Do(s.app.Quit)
}
