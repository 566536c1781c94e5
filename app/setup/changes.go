package setup

import (
	"errors"
	"io/fs"
	"slices"

	"belljar/app/fault"
	"belljar/app/home"
	"belljar/hypervisor/winhost"
)

// Changes are all that set-up can do to a computer.
type Changes struct {
	Features []winhost.Feature `json:"features,omitempty"`
	// Group puts the user in Hyper-V Administrators.
	Group bool `json:"group,omitempty"`
	QEMU  bool `json:"qemu,omitempty"`
	// maybeOn says that Features may be on already, so they are not ours to take back.
	maybeOn bool
}

func (c Changes) empty() bool { return len(c.Features) == 0 && !c.Group && !c.QEMU }

// elevated leaves QEMU out, whose installer asks for its own permission.
func (c Changes) elevated() Changes {
	return Changes{Features: c.Features, Group: c.Group, maybeOn: c.maybeOn}
}

func (c Changes) describe(undo bool) (sentences []string) {
	say := func(do, takeBack string) {
		if undo {
			do = takeBack
		}
		sentences = append(sentences, do)
	}
	for _, f := range c.Features {
		say("Turn on the Windows feature "+f.Title()+". This needs a restart.",
			"Turn off the Windows feature "+f.Title()+". Any program that has come to need it, such as WSL or Docker, stops working.")
	}
	if c.maybeOn {
		sentences = append(sentences, "Leave that feature on if set-up is undone, as Windows does not say whether it is on already.")
	}
	if c.Group {
		say("Add you to the group Hyper-V Administrators. That is close to being an administrator: "+
			"any program that you run can then control every virtual machine on this computer, and attach its disks to one.",
			"Take you out of the group Hyper-V Administrators.")
	}
	if c.QEMU {
		say("Install QEMU for all users with winget, accepting its licence (GPL 2) and the terms of winget's source.", "Uninstall QEMU with winget.")
	}
	return sentences
}

const recordVersion = 1

type record struct {
	Version int `json:"version"`
	Changes
}

func (s Setup) read() (Changes, error) {
	var r record
	if err := home.ReadJSON(s.Record, recordVersion, &r); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Changes{}, fault.New(fault.Unavailable, "%s cannot be used: %v.", s.Record, err).
			WithHint("Restore it or update Belljar. If you delete it, set-up can no longer be undone.")
	}
	return r.Changes, nil
}

func (s Setup) write(c Changes) error {
	if err := home.WriteJSON(s.Record, record{recordVersion, c}); err != nil {
		return home.WriteFailure(err)
	}
	return nil
}

// recorded writes changes down before they are made, so that those which a
// crash or a failure leaves half made can be taken back too.
func (s Setup) recorded(c Changes, change func() error) error {
	before, err := s.read()
	if err != nil {
		return err
	}
	if c.maybeOn {
		c.Features = nil
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(before.Features, c.Features))))
	if err := s.write(Changes{Features: all, Group: before.Group || c.Group, QEMU: before.QEMU || c.QEMU}); err != nil {
		return err
	}
	if err = change(); errors.Is(err, ErrDeclined) {
		return errors.Join(err, s.write(before))
	}
	return err
}
