package folders

import (
	"path"
	"strings"

	"belljar/guest/cocoa"
	"belljar/guest/wire"
)

// newWatcher follows folders by their names, so they need not exist yet.
func newWatcher(home string) (*watcher, error) {
	w := emptyWatcher()
	return w, cocoa.WatchFiles([]string{path.Join(home, wire.SharedDir), path.Join(home, wire.DownloadsDir)}, func(changed string) {
		// The path may start with the volume's. One that is not understood stands for all.
		_, below, _ := strings.Cut(changed, home+"/")
		w.note(strings.TrimSuffix(below, "/"))
	})
}

// add has nothing to do: all that is below is followed already.
func (*watcher) add(string) {}
