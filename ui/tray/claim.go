package tray

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/adrg/xdg"
	"github.com/fsnotify/fsnotify"
	"github.com/gofrs/flock"
)

// ErrClaimed means that the home has a tray already.
var ErrClaimed = errors.New("the tray is running already")

func homeFolder() string {
	return cmp.Or(os.Getenv("BELLJAR_HOME"), filepath.Join(xdg.DataHome, "belljar"))
}

// Claim makes this program the only tray of Belljar's home, until release is
// called or the program ends.
func Claim() (release func(), err error) {
	lock := flock.New(filepath.Join(homeFolder(), "tray.lock"))
	var won bool
	if err = os.MkdirAll(filepath.Dir(knockPath()), 0o700); err == nil {
		won, err = lock.TryLock()
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("Belljar cannot use the folder for its data, %s. See that the disk has room, and that the folder is yours.\n\nThe cause: %w.", homeFolder(), err)
	case !won:
		return nil, ErrClaimed
	}
	return func() { _ = lock.Close() }, nil
}

// knockPath is made by a second launch, and removed by the tray that answers. It is
// a folder, as Windows cannot remove a file that is still being written.
func knockPath() string { return filepath.Join(homeFolder(), "tray", "knock") }

// Knock asks the home's tray to show itself, and reports whether it did before ctx
// ended. The trays of the first releases do not listen.
func Knock(ctx context.Context) bool {
	if os.MkdirAll(knockPath(), 0o700) != nil {
		return false
	}
	for wait(ctx, 50*time.Millisecond) {
		if _, err := os.Stat(knockPath()); err != nil {
			return true
		}
	}
	_ = os.Remove(knockPath())
	return false
}

// AnswerKnocks has the tray show itself at each later launch, until ctx ends.
func (t *Tray) AnswerKnocks(ctx context.Context) error {
	return onKnock(ctx, func() { t.Raise(ctx) })
}

func onKnock(ctx context.Context, answer func()) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer watcher.Close()
	if err := watcher.Add(filepath.Dir(knockPath())); err != nil {
		return err
	}
	for {
		if os.Remove(knockPath()) == nil {
			answer()
		}
		select {
		case <-watcher.Events:
		case err := <-watcher.Errors:
			if !errors.Is(err, fsnotify.ErrEventOverflow) { // For which a look makes up.
				return err
			}
		case <-ctx.Done():
			return nil
		}
	}
}

// Raise is what opening Belljar does while it runs. It does not block.
func (t *Tray) Raise(ctx context.Context) {
	go func() {
		if welcomed() {
			t.ShowMain(ctx)
		} else {
			t.Welcome(ctx)
		}
		t.offerUpdate(ctx, true)
	}()
}
