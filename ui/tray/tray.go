// Package tray is what the tray shows and does, apart from drawing it. It is a
// plain client of the API and needs no display.
package tray

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"belljar/app/client"
)

// Shell is the desktop that the tray appears on. Its methods are called from
// many goroutines.
type Shell interface {
	Windows
	// PageWindow makes a window that shows one page after another. closed is called if the person closes it.
	PageWindow(title string, closed func()) Window[Page]
	// Reveal shows a folder in the file manager.
	Reveal(folder string) error
	// Show replaces the icon and the menu. It must not block.
	Show(Menu)
	// Ask shows the dialog, waits until it is closed and reports whether it was confirmed.
	Ask(Dialog) bool
	// Notify shows a notification, which never holds a guest's words. It must not block.
	Notify(title, text string)
	// Open opens the URL in the browser.
	Open(url string) error
	// Exit ends the program.
	Exit()
}

// Connector reaches the daemon, and starts it first if start is set.
type Connector func(ctx context.Context, start bool) (*client.Client, error)

const retryPause = 2 * time.Second

// Tray keeps a Shell in step with the daemon and carries out commands.
type Tray struct {
	shell    Shell
	connect  Connector
	runSetup SetupRunner
	// release is nil unless Belljar can be removed from here.
	release func()
	// wake cuts the pause before the next attempt to connect short.
	wake chan struct{}
	// asking holds the commands whose question is on screen.
	asking sync.Map
	// windows holds the open window of each command that has one.
	windows   sync.Map
	approvals *Approvals
	alerts    *Alerts
	// mac is nil where there are no macOS guests.
	mac     *MacSetup
	welcome *welcome
	report  *problemReport
	// trouble tells of a daemon that died.
	trouble pager
	upkeep  upkeep
	// staleHistory has the deleted sandboxes listed anew.
	staleHistory chan struct{}

	mu    sync.Mutex
	state state
	shown Menu
}

// New returns a tray, having shown its first menu.
func New(shell Shell, connect Connector) *Tray {
	t := &Tray{shell: shell, connect: connect, wake: make(chan struct{}, 1), staleHistory: make(chan struct{}, 1)}
	t.approvals, t.alerts = &Approvals{tray: t, busy: map[string]bool{}}, &Alerts{tray: t}
	t.welcome, t.report = newWelcome(t), newProblemReport(t)
	t.trouble.tray, t.trouble.title = t, "Belljar"
	t.update(func(s *state) { s.pending = map[Command]bool{{Verb: Start}: true} })
	return t
}

// Run starts the daemon if need be, and follows it until ctx ends. A daemon
// that dies is started again. One that was told to quit is not, or else
// "belljar quit" would never last.
func (t *Tray) Run(ctx context.Context) {
	t.Do(ctx, Command{Verb: Start})
	for {
		err := t.follow(ctx)
		t.approvals.set(ctx, nil, nil)
		t.update(func(s *state) {
			s.connected, s.sandboxes, s.problems, s.past, s.pastProblem, s.requests = false, nil, nil, nil, "", 0
			s.remembering = nil
			if !errors.Is(err, client.ErrNotRunning) && !s.starting() {
				s.problems = []string{err.Error()}
			}
		})
		t.revive(ctx)
		select {
		case <-ctx.Done():
			return
		case <-t.wake:
		case <-time.After(retryPause):
		}
	}
}

// update changes the state, and redraws only if that shows.
func (t *Tray) update(change func(*state)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.state)
	if menu := t.state.menu(); !reflect.DeepEqual(menu, t.shown) {
		t.shown = menu
		t.shell.Show(menu)
	}
}
