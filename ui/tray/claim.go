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
	if err = os.MkdirAll(filepath.Dir(knockFile()), 0o700); err == nil {
		won, err = lock.TryLock()
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("Belljar's home folder cannot be used: %w. Set BELLJAR_HOME to a folder that you can write to.", err)
	case !won:
		return nil, ErrClaimed
	}
	return func() { _ = lock.Close() }, nil
}

// knockFile is made by a second launch, and removed by the tray that answers.
func knockFile() string { return filepath.Join(homeFolder(), "tray", "knock") }

// Knock asks the home's tray to show itself, and reports whether it did before ctx
// ended. The trays of the first releases do not listen.
func Knock(ctx context.Context) bool {
	if os.WriteFile(knockFile(), []byte("\n"), 0o600) != nil {
		return false
	}
	for wait(ctx, 50*time.Millisecond) {
		if _, err := os.Stat(knockFile()); err != nil {
			return true
		}
	}
	_ = os.Remove(knockFile())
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
	if err := watcher.Add(filepath.Dir(knockFile())); err != nil {
		return err
	}
	for {
		if os.Remove(knockFile()) == nil {
			answer()
		}
		select {
		case <-watcher.Events:
		case <-watcher.Errors: // Events were lost, and a look makes up for that.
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
