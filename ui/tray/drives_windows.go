package tray

import (
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// markedHidden holds for AppData, and for links such as "My Documents", which cannot be opened.
func markedHidden(entry os.DirEntry) bool {
	info, err := entry.Info()
	if err != nil {
		return false
	}
	data, ok := info.Sys().(*syscall.Win32FileAttributeData)
	return ok && data.FileAttributes&windows.FILE_ATTRIBUTE_HIDDEN != 0
}

func drives() (found []Place) {
	present, _ := windows.GetLogicalDrives() // Without them, a drive can still be typed.
	for i, letter := range "ABCDEFGHIJKLMNOPQRSTUVWXYZ" {
		if present&(1<<i) != 0 {
			found = append(found, Place{"Drive " + string(letter) + ":", string(letter) + `:\`})
		}
	}
	return found
}
