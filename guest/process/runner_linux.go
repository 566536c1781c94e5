package process

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"belljar/guest/account"
	"belljar/guest/wire"
)

// envFile holds the sandbox's variables for the panel's launchers to read.
const envFile = "/run/belljar/env"

const unreadIoctl = unix.TIOCINQ

var loginShell = shell

// Where the session's D-Bus listens.
const (
	BusSocket  = account.RuntimeDir + "/bus"
	BusAddress = "unix:path=" + BusSocket
)

var userEnv = map[string]string{
	"HOME": account.Home, "USER": account.Name, "LOGNAME": account.Name, "SHELL": "/bin/bash",
	"PATH": "/usr/local/bin:/usr/bin:/bin:" + account.Home + "/.local/bin", "LANG": "C.UTF-8", "DISPLAY": ":0",
	"XDG_RUNTIME_DIR": account.RuntimeDir, "XDG_SESSION_TYPE": "x11", "DBUS_SESSION_BUS_ADDRESS": BusAddress,
	"XCURSOR_THEME": "DMZ-White", "XCURSOR_SIZE": "24",
	// Apps decide at their start whether they can be asked for their elements.
	"AT_SPI_BUS_ADDRESS": BusAddress, "ACCESSIBILITY_ENABLED": "1",
}

// rootEnv has no folder on its PATH that the user can write.
var rootEnv = map[string]string{
	"HOME": "/root", "USER": "root", "LOGNAME": "root", "SHELL": "/bin/bash",
	"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8", "DISPLAY": ":0",
}

// trustEnv points programs that bring their own CAs at the system's, which hold the gate's.
var trustEnv = map[string]string{
	"SSL_CERT_FILE": caBundle, "REQUESTS_CA_BUNDLE": caBundle, "PIP_CERT": caBundle, "NODE_EXTRA_CA_CERTS": caBundle,
}

const caBundle = "/etc/ssl/certs/ca-certificates.crt"

// NewRunner sets up the control groups.
func NewRunner() (*Runner, error) {
	r := &Runner{owners: freezer{group: jobs}, agents: freezer{group: agentJobs}}
	return r, errors.Join(makeGroups(), os.MkdirAll(filepath.Dir(envFile), 0o755), r.SetEnv(nil))
}

// Service prepares a part of the desktop, which the sandbox's variables must not upset.
func Service(argv ...string) (*exec.Cmd, error) {
	// Openbox would read the whole compose table at each change of the keyboard's layout.
	return command(wire.Exec{Argv: argv}, map[string]string{"XCOMPOSEFILE": "/dev/null"})
}

// Start starts cmd inside the group.
func (g Group) Start(cmd *exec.Cmd) error {
	dir, err := os.Open(string(g))
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, int(dir.Fd())
	return start(cmd)
}

// runAsUser has the process give root's rights up before its program starts.
func runAsUser(cmd *exec.Cmd) {
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(account.UID), Gid: uint32(account.GID)}
}
