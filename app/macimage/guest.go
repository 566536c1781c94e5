package macimage

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/image"
	"belljar/app/machine"
	"belljar/app/settings"
	"belljar/guest/wire"
)

const (
	oldestMacOS    = 15
	cpus, memoryMB = 4, 4096
	pollPause      = 500 * time.Millisecond
	// hangTime allows for a first boot, which is busy for minutes.
	hangTime = 5 * time.Minute
)

var (
	versionPattern = regexp.MustCompile(`^\d{1,3}(\.\d{1,3}){0,2}$`)
	errTooOld      = errors.New("macOS is too old")
)

func majorOf(version string) int {
	major, _, _ := strings.Cut(version, ".")
	n, _ := strconv.Atoi(major)
	return n
}

func checkVersion(version string) error {
	if versionPattern.MatchString(version) && majorOf(version) >= oldestMacOS {
		return nil
	}
	return fault.New(fault.Unsupported, "This is macOS %.20q, and a guest must be macOS %d or later.", version, oldestMacOS).
		WithHint("Choose a newer image. Apple offers none that is newer than this Mac's own macOS can run.").WithCause(errTooOld)
}

// guest is the bundle, running. It has no gate, so it reaches nothing.
type guest struct{ *machine.Machine }

// boot runs work on a clone of the editor's bundle. After a clean shutdown, the
// clone takes the bundle's place.
func (j *job) boot(ctx context.Context, window string, work func(context.Context, *guest) error) error {
	limit := settings.MacStepS
	if window != "" {
		limit = settings.MacClicksS
	}
	patience := time.Duration(limit.In(j.config)) * time.Second
	late := limit.Refusal(j.config, fault.GuestFailed, "The time for the step “"+j.said.Step+"”")
	bounded, cancel := context.WithTimeoutCause(ctx, patience, late)
	defer cancel()

	dir := filepath.Join(j.editor.Dir, "machine")
	m, err := j.launcher.BootToAgent(bounded, machine.Config{
		Plan: machine.Plan{Runtime: j.runtime, Image: image.Draft(j.editor.Bundle())},
		ID:   "macos-setup", Dir: dir, CPUs: cpus, MemoryMB: memoryMB, Screen: client.Screen{Width: 1280, Height: 800},
		Window: window, BootTimeout: 2 * patience, HangTimeout: hangTime,
	})
	if err == nil {
		defer m.Kill()
		err = work(bounded, &guest{m})
	}
	if err == nil {
		err = m.ShutdownWithin(ctx, hangTime)
	}
	switch {
	case err != nil && ctx.Err() == nil && bounded.Err() != nil:
		return late
	case fault.Is(err, fault.GuestFailed):
		// A machine's own hints are about sandboxes.
		return fault.New(fault.GuestFailed, "Set-up failed while %s. %s", j.doing(), fault.From(err).Detail).WithHint(tryAgain).WithCause(err)
	case err != nil:
		return err
	}
	if err := j.launcher.CopyDisk(ctx, j.runtime, dir, j.editor.Bundle()); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

// status fails for a macOS that is too old.
func (g *guest) status(ctx context.Context) (wire.MacStatus, error) {
	status, err := g.Guest().MacStatus(ctx)
	if err != nil {
		return status, err
	}
	return status, checkVersion(status.OSVersion)
}

func hasDesktop(s wire.MacStatus) bool     { return s.Desktop }
func hasPermissions(s wire.MacStatus) bool { return s.Desktop && len(missing(s)) == 0 }

// await outlasts a restart of the guest, which macOS may do by itself.
func (g *guest) await(ctx context.Context, reached func(wire.MacStatus) bool) (wire.MacStatus, error) {
	for {
		status, err := g.status(ctx)
		if ended := g.Guest().Err(); ended != nil {
			return status, ended
		}
		if err == nil && reached(status) || fault.Is(err, fault.Unsupported) {
			return status, err
		}
		select {
		case <-ctx.Done():
			return status, ctx.Err()
		case <-time.After(pollPause):
		}
	}
}

// accountChecks are commands that the desktop user runs, and that must fail.
// Tart's and Lume's images each have an account whose password is its name.
var accountChecks = []struct{ command, means string }{
	{"/usr/bin/sudo -n /usr/bin/true", "the desktop user may use sudo"},
	{"/usr/bin/dscl . -authonly admin admin", "the account admin still takes its public password"},
	{"/usr/bin/dscl . -authonly lume lume", "the account lume still takes its public password"},
}

// checkAccounts tries what a hijacked agent would.
func (g *guest) checkAccounts(ctx context.Context) error {
	unsafe := func(means string) error {
		return fault.New(fault.Unsupported, "The image is not safe to use: %s.", means).WithHint("Choose another image, or install macOS from Apple.")
	}
	said, err := g.run(ctx, "/usr/bin/id -un && /usr/bin/id -Gn "+wire.MacUser)
	if err != nil {
		return err
	}
	switch user, groups, _ := strings.Cut(said, "\n"); {
	case user != wire.MacUser:
		return unsafe("commands do not run as the desktop user")
	case slices.ContainsFunc(strings.Fields(groups), func(group string) bool { return group == "admin" || group == "wheel" }):
		return unsafe("the desktop user is an administrator")
	}
	for _, check := range accountChecks {
		// The shell prints the status, so a check that never ran is not taken for a refusal.
		said, err := g.run(ctx, check.command+" >/dev/null 2>&1; echo $?")
		if err != nil {
			return err
		}
		switch status, err := strconv.Atoi(said); {
		case err != nil, status == 126, status == 127:
			return fault.New(fault.GuestFailed, "macOS could not run `%s`, which checks the accounts.", check.command)
		case status == 0:
			return unsafe(check.means)
		}
	}
	return nil
}

// run returns what a command of the desktop user's prints, and fails if the command does.
func (g *guest) run(ctx context.Context, command string) (string, error) {
	var said, complaint strings.Builder
	exit, err := g.Guest().Exec(ctx, wire.Exec{Command: command, MaxOutput: 4 << 10}, &said, &complaint)
	if err == nil && exit.Code != 0 {
		err = fault.New(fault.GuestFailed, "A command of the desktop user's ended with status %d: %.200q.", exit.Code, strings.TrimSpace(complaint.String()))
	}
	return strings.TrimSpace(said.String()), err
}
