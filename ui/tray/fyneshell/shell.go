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
	"fyne.io/systray"
	"github.com/pkg/browser"

	"belljar/ui/tray"
)

// shell is a tray.Shell. Its fields belong to Fyne's thread.
type shell struct {
	app     fyne.App
	desktop desktop.App
	icons   map[tray.Mood]fyne.Resource
	rows    []*row
	do      func(tray.Command)
	// exiting is set before Fyne takes the tray down; drawing after that panics.
	exiting atomic.Bool
}

// Run shows the tray until it is quit. It must be called from the main goroutine.
// prepare gets the tray before it runs.
func Run(app fyne.App, connect tray.Connector, prepare func(context.Context, *tray.Tray)) error {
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
	s := &shell{app: app, desktop: desk, icons: icons}
	app.Settings().SetTheme(legible{theme.DefaultTheme()})
	app.SetIcon(icons[tray.Idle])
	// This starts the tray without a menu of Fyne's; see syncRows. A click is to
	// open our menu, not the window.
	desk.SetSystemTrayWindow(app.NewWindow("Belljar"))
	systray.SetOnTapped(nil)
	app.Lifecycle().SetOnStarted(func() {
		fyne.Do(leaveDock)
		t := tray.New(s, connect)
		s.do = func(command tray.Command) { t.Do(ctx, command) }
		prepare(ctx, t)
		go t.Run(ctx)
		go warnIfInvisible(ctx, s)
	})
	app.Run()
	s.exiting.Store(true)
	return nil
}

func (s *shell) Show(menu tray.Menu) {
	fyne.Do(func() {
		if s.exiting.Load() {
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

func (s *shell) Exit() {
	s.exiting.Store(true)
	fyne.Do(s.app.Quit)
}
