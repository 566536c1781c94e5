package tray

import "golang.org/x/sys/windows"

func drives() (found []Place) {
	present, _ := windows.GetLogicalDrives() // Without them, a drive can still be typed.
	for i, letter := range "ABCDEFGHIJKLMNOPQRSTUVWXYZ" {
		if present&(1<<i) != 0 {
			found = append(found, Place{"Drive " + string(letter) + ":", string(letter) + `:\`})
		}
	}
	return found
}
