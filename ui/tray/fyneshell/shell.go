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
	"github.com/pkg/browser"

	"belljar/ui/tray"
)

// shell is a tray.Shell. Its fields belong to Fyne's thread.
type shell struct {
	app     fyne.App
	desktop desktop.App
	icons   map[tray.Mood]fyne.Resource
	// menu is changed in place: Fyne draws the first menu that it was given once
	// more when the tray is up, which would otherwise bring back a stale one.
	menu *fyne.Menu
	do   func(tray.Command)
	// exiting is set before Fyne takes the tray down; drawing after that panics.
	exiting atomic.Bool
}

// Run shows the tray until it is quit. It must be called from the main goroutine.
func Run(app fyne.App, connect tray.Connector) error {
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
	s := &shell{app: app, desktop: desk, icons: icons, menu: fyne.NewMenu("Belljar")}
	app.SetIcon(icons[tray.Idle])
	desk.SetSystemTrayMenu(s.menu)
	app.Lifecycle().SetOnStarted(func() {
		t := tray.New(s, connect)
		s.do = func(command tray.Command) { t.Do(ctx, command) }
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
		s.menu.Items = menuItems(menu.Items, s.do)
		s.desktop.SetSystemTrayMenu(s.menu)
		announceMenu()
		s.desktop.SetSystemTrayIcon(s.icons[menu.Mood])
	})
}

func menuItems(items []tray.Item, do func(tray.Command)) []*fyne.MenuItem {
	out := make([]*fyne.MenuItem, len(items))
	for i, item := range items {
		out[i] = &fyne.MenuItem{
			Label:       literal(item.Label),
			IsSeparator: item.Label == "",
			Disabled:    item.Command == tray.Command{} && item.Children == nil,
			Action:      func() { do(item.Command) },
		}
		if item.Children != nil {
			out[i].ChildMenu = fyne.NewMenu("", menuItems(item.Children, do)...)
		}
		// Fyne adds a Quit of its own, which asks nothing, unless it sees ours.
		out[i].IsQuit = item.Label == tray.QuitLabel && i == len(items)-1
	}
	return out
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
