package tray

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/adrg/xdg"
	"github.com/gofrs/flock"
)

// ErrClaimed means that the home has a tray already.
var ErrClaimed = errors.New("the tray is running already")

// Claim makes this program the only tray of Belljar's home, until release is
// called or the program ends.
func Claim() (release func(), err error) {
	home := cmp.Or(os.Getenv("BELLJAR_HOME"), filepath.Join(xdg.DataHome, "belljar"))
	lock := flock.New(filepath.Join(home, "tray.lock"))
	var won bool
	if err = os.MkdirAll(home, 0o700); err == nil {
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
