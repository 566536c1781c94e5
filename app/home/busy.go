package home

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

// busyTime outlasts a reader, a virus scanner, and a machine letting go of its disk.
const busyTime = 3 * time.Second

// Patiently repeats a change to files while Windows refuses it because one of
// them is open. Other systems never do.
func Patiently(change func() error) error {
	deadline := time.Now().Add(busyTime)
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		if err := change(); err == nil || !isBusy(err) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

// RemoveAll is os.RemoveAll, done patiently.
func RemoveAll(path string) error { return Patiently(func() error { return os.RemoveAll(path) }) }

// Remove patiently removes a file, if it is there.
func Remove(path string) error {
	if err := Patiently(func() error { return os.Remove(path) }); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
