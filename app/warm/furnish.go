package warm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"belljar/app/fault"
	"belljar/app/guestlink"
	"belljar/app/machine"
	"belljar/app/screen"
	"belljar/guest/wire"
	"belljar/hypervisor"
)

const (
	furnishTimeout = 30 * time.Minute
	// browserMemoryMB is the least memory in which an open browser leaves room for other work.
	browserMemoryMB = 1024
	browser         = "/usr/local/bin/chromium"
	// trialHost is answered by the gate itself, with a page that has it in its title.
	trialHost = "belljar.invalid"
	// A blinking caret in the address bar would keep every idle copy drawing.
	steadyCaret = "echo 'gtk-cursor-blink = false' >>/etc/gtk-3.0/settings.ini"
	pollGap     = 500 * time.Millisecond
	// Waits are counted in the guest's answers, which come slowly on a busy host.
	windowTries = 600
	idleTries   = 20
)

// Suits reports whether a machine is a Linux desktop that can be furnished.
func Suits(c machine.Config) bool { return c.Image.OS == string(hypervisor.Linux) }

// Furnish opens the browser in a machine that has just booted as c, goes once
// through what a sandbox does first, and returns when the guest is idle.
func (s *Store) Furnish(ctx context.Context, key string, m *machine.Machine, c machine.Config) error {
	ctx, cancel := context.WithTimeout(ctx, furnishTimeout)
	defer cancel()
	link := m.Guest()
	if err := link.SetNetwork(ctx, s.Gate.Baseline()); err != nil {
		return err
	}
	if now, err := s.Key(ctx, c); err != nil || now != key {
		return errors.Join(err, errors.New("the settings or the programs changed while it booted"))
	}
	if m.Headless() {
		return nil
	}
	if c.MemoryMB >= browserMemoryMB {
		if err := s.openBrowser(ctx, link); err != nil {
			return err
		}
	}
	if err := awaitIdle(ctx, link); err != nil {
		return err
	}
	return s.Rehearse(ctx, m)
}

// openBrowser leaves one blank window. The first page is the slowest by far, so
// one is loaded in a private window, which keeps no history, cache or closed tab.
func (s *Store) openBrowser(ctx context.Context, link *guestlink.Link) error {
	if _, err := link.Exec(ctx, wire.Exec{Command: steadyCaret, Root: true}, io.Discard, io.Discard); err != nil {
		return err
	}
	if err := link.Open(ctx, "browser"); fault.Is(err, fault.NotFound) {
		return nil // The image has none.
	} else if err != nil {
		return err
	}
	if _, err := awaitWindows(ctx, link, func(all []wire.Window) bool { return len(all) > 0 }); err != nil {
		return err
	}
	link.HandleDials(func() int { return 16 }, s.Gate.Refuse)
	defer link.HandleDials(func() int { return 0 }, s.Gate.Refuse)
	if _, err := run(ctx, link, browser+" --incognito https://"+trialHost); err != nil {
		return err
	}
	isTrial := func(w wire.Window) bool { return strings.HasPrefix(w.Title, trialHost+" is blocked") }
	windows, err := awaitWindows(ctx, link, func(all []wire.Window) bool { return slices.ContainsFunc(all, isTrial) })
	if err == nil {
		err = awaitIdle(ctx, link)
	}
	if err == nil {
		err = link.ChangeWindow(ctx, wire.WindowChange{ID: windows[slices.IndexFunc(windows, isTrial)].ID, Action: wire.WindowClose})
	}
	if err == nil {
		_, err = awaitWindows(ctx, link, func(all []wire.Window) bool { return len(all) == 1 && !isTrial(all[0]) })
	}
	return err
}

// Rehearse goes through a sandbox's first calls, so that the real ones find their
// code read, translated if it is emulated, and their picture encoded.
func (s *Store) Rehearse(ctx context.Context, m *machine.Machine) error {
	if err := m.Guest().SetNetwork(ctx, s.Gate.Baseline()); err != nil || m.Headless() {
		return err
	}
	if _, err := run(ctx, m.Guest(), "exit 0"); err != nil {
		return err
	}
	_, err := m.Screen().Screenshot(ctx, screen.Options{})
	return err
}

// Localize closes a browser that was opened beforehand if the sandbox has its own
// language or time zone, which a browser reads only as it starts.
func Localize(ctx context.Context, link *guestlink.Link, env map[string]string) error {
	if !slices.ContainsFunc([]string{"TZ", "LANG", "LANGUAGE", "LC_ALL", "LC_MESSAGES"}, func(name string) bool { return env[name] != "" }) {
		return nil
	}
	windows, err := link.Windows(ctx)
	if fault.Is(err, fault.Unsupported) {
		return nil // The image has no desktop.
	}
	for _, w := range windows {
		err = errors.Join(err, link.ChangeWindow(ctx, wire.WindowChange{ID: w.ID, Action: wire.WindowClose}))
	}
	return err
}

func awaitWindows(ctx context.Context, link *guestlink.Link, done func([]wire.Window) bool) ([]wire.Window, error) {
	for tries := 1; ; tries++ {
		windows, err := link.Windows(ctx)
		if err != nil || done(windows) {
			return windows, err
		}
		if tries == windowTries {
			return nil, fmt.Errorf("the browser did not get on: its windows are %.500q", fmt.Sprint(windows))
		}
		time.Sleep(pollGap)
	}
}

// awaitIdle waits, for a while, for two seconds in which the guest works for under a tenth of one.
// Whatever it had left to do, every copy would do again.
func awaitIdle(ctx context.Context, link *guestlink.Link) error {
	const busyTicks = `busy() { read -r _ a b c _ </proc/stat; ((ticks = a + b + c)); }; busy; was=$ticks; read -rt 2 <> <(:); busy; echo $((ticks - was < 10))`
	for range idleTries {
		if idle, err := run(ctx, link, busyTicks); err != nil || idle == "1\n" {
			return err
		}
	}
	return nil
}

func run(ctx context.Context, link *guestlink.Link, command string) (string, error) {
	var out bytes.Buffer
	exit, err := link.Exec(ctx, wire.Exec{Command: command, MaxOutput: 1024}, &out, io.Discard)
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("%q ended with status %d", command, exit.Code)
	}
	return out.String(), err
}
