//go:build unix

package vzmac

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"belljar/hypervisor"
)

// Host is what the back end asks of the Mac, beside what its helper does.
type Host interface {
	Facts(ctx context.Context) Facts
	// FreeBytes is the room left on the volume of dir.
	FreeBytes(dir string) (int64, error)
}

// Facts describe a Mac, and the helper on it.
type Facts struct {
	// Version is such as "15.1", and Build such as "24B83".
	Version, Build string
	Chip           string
	// Arch is the GOARCH of this program, and so of its guests.
	Arch string
	// Translated says that this is a program for Intel on Apple silicon.
	Translated bool
	// Hypervisor is false where macOS cannot run virtual machines.
	Hypervisor bool
	// Helper is the path of belljar-vz, or empty if it is missing.
	Helper string
	// Unentitled is why the helper may not use the framework, or nil if it may.
	Unentitled error
}

const (
	appleSilicon = "arm64"
	oldestMacOS  = 14
	// The room for a Linux sandbox to work in, and for a restore image with the
	// macOS that it installs.
	linuxRoomGB, macRoomGB = 5, 50

	reinstall = "Install Belljar again, or in a checkout run `make build`."
)

func (f Facts) checks() []hypervisor.Check {
	return []hypervisor.Check{f.checkVersion(), f.checkChip(), f.checkHelper()}
}

// unmet is the first check that fails.
func (f Facts) unmet() *hypervisor.Failure {
	for _, c := range f.checks() {
		if !c.OK {
			return &hypervisor.Failure{Detail: c.Detail, Hint: c.Hint, Cause: cmp.Or(f.Unentitled, errors.New("the check of the "+c.Name+" failed"))}
		}
	}
	return nil
}

func (f Facts) checkVersion() hypervisor.Check {
	c := hypervisor.Check{Name: "macOS version", Detail: "This Mac runs macOS " + f.Version + "."}
	major, _, _ := strings.Cut(f.Version, ".")
	n, _ := strconv.Atoi(major)
	if c.OK = n >= oldestMacOS; !c.OK {
		c.Detail = fmt.Sprintf("This Mac runs macOS %s, and Belljar needs %d or later.", f.Version, oldestMacOS)
		c.Hint = "Update it in System Settings > General > Software Update."
	}
	return c
}

func (f Facts) checkChip() hypervisor.Check {
	c := hypervisor.Check{Name: "chip"}
	switch {
	case f.Translated:
		c.Detail, c.Hint = "This Belljar is for Intel Macs, and this Mac has Apple silicon.", "Install the Belljar for Apple silicon."
	case !f.Hypervisor:
		c.Detail, c.Hint = noHypervisor, noHypervisorHint
	case f.Arch == appleSilicon:
		c.OK, c.Detail = true, f.Chip+" runs Linux and macOS guests."
	default:
		c.OK, c.Detail = true, f.Chip+" runs Linux guests. macOS guests and saved memory need Apple silicon."
	}
	return c
}

func (f Facts) checkHelper() hypervisor.Check {
	c := hypervisor.Check{Name: "entitlement"}
	switch {
	case f.Helper == "":
		c.Detail, c.Hint = "A part of Belljar, belljar-vz, is missing.", reinstall
	case f.Unentitled != nil:
		c.Detail, c.Hint = unentitled, reinstall
	default:
		c.OK, c.Detail = true, "belljar-vz is signed to run virtual machines."
	}
	return c
}

func (f Facts) checkSpace(free int64, err error) hypervisor.Check {
	gb := free / 1e9
	c := hypervisor.Check{Name: "free space", OK: gb >= linuxRoomGB, Detail: fmt.Sprintf("%d GB are free.", gb)}
	switch {
	case err != nil:
		c.OK, c.Detail, c.Hint = false, "The free space cannot be read.", "Check that Belljar's home is there, and yours."
	case !c.OK:
		c.Hint = fmt.Sprintf("Free some space: a sandbox should have %d GB to work in.", linuxRoomGB)
	case f.Arch == appleSilicon && gb < macRoomGB:
		c.Hint = fmt.Sprintf("That is enough for Linux. Setting up macOS takes about %d GB.", macRoomGB)
	}
	return c
}
