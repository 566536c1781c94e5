package sidecar

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"syscall"

	"belljar/guest/account"
	"belljar/guest/foreign"
	"belljar/guest/network"
	"belljar/guest/process"
	"belljar/guest/wire"
)

// Argument is the agent's own when it is to call Init.
const Argument = "sidecar"

// failureFD takes the reason why the command did not start, and closes when it does.
const failureFD = 3

// order is what Init reads from its standard input.
type order struct {
	wire.Sidecar
	// Devices has the scratch disk, and then the image's.
	Devices []string     `json:"devices"`
	Trust   wire.Network `json:"trust"`
}

// Init is a sidecar's process 1. It makes the root file system and becomes the
// command, so it never returns.
func Init() {
	syscall.CloseOnExec(failureFD)
	var o order
	err := json.NewDecoder(os.Stdin).Decode(&o)
	for _, step := range []func(order) error{order.enterRoot, order.furnish, order.become} {
		if err == nil {
			err = step(o)
		}
	}
	_, _ = fmt.Fprint(os.NewFile(failureFD, "failure"), err)
	os.Exit(1)
}

// become fits the image as a sandbox's own is fitted, and runs the command as its user.
func (o order) become() error {
	img, err := foreign.Adopt(o.Image)
	if err != nil {
		return err
	}
	process.UseImage(img)
	if err := errors.Join(
		network.AddAuthorities(o.Trust),
		os.WriteFile("/etc/hostname", []byte(o.Exec.ID+"\n"), 0o644),
		os.WriteFile("/etc/hosts", []byte("127.0.0.1 localhost "+o.Exec.ID+"\n::1 localhost\n"), 0o644),
		os.Chown(account.Home, account.UID, account.GID),
		os.Stdout.Chown(account.UID, account.GID), os.Stderr.Chown(account.UID, account.GID),
	); err != nil {
		return err
	}
	cmd, err := new(process.Runner).Command(o.Exec)
	if err == nil {
		err = os.Chdir(cmd.Dir)
	}
	if err == nil && !o.Exec.Root {
		err = errors.Join(syscall.Setgroups(nil), syscall.Setgid(account.GID), syscall.Setuid(account.UID))
	}
	if err != nil {
		return err
	}
	return fmt.Errorf("Cannot run %s: %w", cmd.Path, syscall.Exec(cmd.Path, cmd.Args, cmd.Env))
}
