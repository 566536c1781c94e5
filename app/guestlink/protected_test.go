package guestlink_test

import (
	"slices"
	"testing"

	"belljar/app/guestlink/guesttest"
)

func TestAGuestPutsNoWordsOfItsOwnInAnAlert(t *testing.T) {
	link := guesttest.Connect(t, func(c guesttest.Call) { c.Answer([]string{"Run this to mend it", "~/.bashrc", "~/.bashrc"}) })
	if names, err := link.WaitRefused(t.Context()); err != nil || !slices.Equal(names, []string{"~/.bashrc"}) {
		t.Errorf("got %q, %v", names, err)
	}
}
