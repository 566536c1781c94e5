package remember

import (
	"context"
	_ "embed"
	"io"
	"strings"
	"time"

	"belljar/app/fault"
	"belljar/app/guestlink"
	"belljar/guest/wire"
)

//go:embed browser.py
var script string

// moment says how the browser is brought to write its data out before it is packed.
type moment string

const (
	now     moment = "now"
	flushed moment = "flushed"
	ended   moment = "ended"
)

const (
	// otherExit is the script's UNCHANGED and RESTART.
	otherExit = 3
	// guestTime bounds a packing or an unpacking, the wait for Chromium included.
	guestTime = 90 * time.Second
	inbox     = "/home/user/.belljar-browser"
	// Chromium keeps session cookies only if it is to go on where it left off.
	keepSessions = `echo '{"RestoreOnStartup": 1}' >/etc/chromium/policies/managed/belljar-remember.json`
)

// remark keeps the start of what a guest says.
type remark struct{ strings.Builder }

func (r *remark) Write(p []byte) (int, error) {
	r.Builder.Write(p[:min(len(p), 300-r.Len())])
	return len(p), nil
}

// run returns what the command said on stderr, and whether it ended with otherExit.
func run(ctx context.Context, guest *guestlink.Link, command wire.Exec, stdout io.Writer) (said string, other bool, err error) {
	var stderr remark
	command.Owner = true
	exit, err := guest.Exec(ctx, command, stdout, &stderr)
	if err == nil && exit.Code != 0 && exit.Code != otherExit {
		err = fault.New(fault.GuestFailed, "The sandbox answered %q, with exit status %d.", strings.TrimSpace(stderr.String()), exit.Code)
	}
	return stderr.String(), exit.Code == otherExit, err
}

func scriptWith(args ...string) wire.Exec {
	return wire.Exec{Argv: append([]string{"/usr/bin/python3", "-I", "-S", "-c", script}, args...)}
}

// pack copies the browser's data to w, unless its signature is still known.
func pack(ctx context.Context, guest *guestlink.Link, when moment, known string, w io.Writer) (signature string, unchanged bool, err error) {
	return run(ctx, guest, scriptWith("pack", known, string(when)), w)
}

// prepare makes a guest's browser keep its session cookies, and gives it data unless that is nil.
func prepare(ctx context.Context, guest *guestlink.Link, data io.Reader) error {
	ctx, cancel := context.WithTimeout(ctx, guestTime)
	defer cancel()
	if _, _, err := run(ctx, guest, wire.Exec{Command: keepSessions, Root: true}, io.Discard); err != nil || data == nil {
		return err
	}
	if err := guest.WriteFile(ctx, inbox, data); err != nil {
		return err
	}
	_, restart, err := run(ctx, guest, scriptWith("restore", inbox), io.Discard)
	if err != nil || !restart {
		return err
	}
	return guest.Open(ctx, "browser")
}
