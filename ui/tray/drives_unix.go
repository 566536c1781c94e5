//go:build unix

package tray

import "os"

func markedHidden(os.DirEntry) bool { return false }

// drives is the folder in which the desktop mounts them, if there is one.
func drives() []Place {
	for _, dir := range []string{"/Volumes", "/run/media/" + os.Getenv("USER"), "/media/" + os.Getenv("USER")} {
		if isFolder(dir) {
			return []Place{{"Drives", dir}}
		}
	}
	return nil
}
