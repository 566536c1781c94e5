// Package uninstall removes what Belljar has put on a computer, apart from its programs.
package uninstall

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/secrets"
)

// CheckTray fails while the home has a tray, which would start the daemon again.
func CheckTray(h home.Home) error {
	lock := flock.New(filepath.Join(h.Dir(), "tray.lock"), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if free, err := lock.TryRLock(); err == nil && !free {
		return fault.New(fault.Conflict, "Belljar is still open.").WithHint("Choose Quit in its menu, then try again.")
	}
	return nil
}

// DeleteData takes a stopped home's secrets out of the keychain, and then deletes
// the home if it is the standard one. Any other folder, or one behind a link, may hold the user's own files.
func DeleteData(ctx context.Context, h home.Home) (deleted bool, err error) {
	for _, store := range []string{h.Secrets(), h.ModelKeys(), h.RemoteTokens()} {
		if err := secrets.Erase(ctx, store); err != nil {
			return false, err
		}
	}
	if _, err := os.Readlink(h.Dir()); err == nil || h != home.Standard() {
		return false, nil
	}
	if err := removeTree(h.Dir()); err != nil {
		return false, fault.New(fault.Unavailable, "Some of Belljar's data could not be deleted: %v.", err).
			WithHint("Close any program that uses %s, and try again.", h.Dir())
	}
	return true, nil
}

// removeTree follows no link. Unlike os.RemoveAll, it works under Wine.
func removeTree(dir string) error {
	var paths []string
	// What cannot be listed stays, and removing its folder then says so.
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		paths = append(paths, path)
		return nil
	})
	for _, path := range slices.Backward(paths) {
		if err := home.Remove(path); err != nil {
			return err
		}
	}
	return nil
}
