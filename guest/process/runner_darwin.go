package process

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"belljar/guest/account"
	"belljar/guest/wire"
)

const (
	envFile     = wire.MacEnvFile
	loginShell  = "/bin/zsh"
	unreadIoctl = 0x4004667f // FIONREAD
	systemPath  = "/usr/bin:/bin:/usr/sbin:/sbin"

	// AsUserRole is the agent's first argument when it is to call ExecAsUser.
	AsUserRole = "as-user"
	// held starts the name of each variable for as long as the process is root's,
	// so that none of them, such as DYLD_INSERT_LIBRARIES, acts on it.
	held = "BELLJAR_HELD_"
)

var userEnv = map[string]string{
	"HOME": account.Home, "USER": account.Name, "LOGNAME": account.Name, "SHELL": loginShell, "LANG": "en_US.UTF-8",
	"PATH": "/opt/homebrew/bin:/usr/local/bin:" + systemPath + ":" + account.Home + "/.local/bin",
}

// rootEnv has no folder on its PATH that the user can write.
var rootEnv = map[string]string{"HOME": "/var/root", "USER": "root", "LOGNAME": "root", "SHELL": "/bin/sh", "LANG": "en_US.UTF-8", "PATH": systemPath}

// trustEnv is empty: the gate's variables come with the sandbox's.
var trustEnv map[string]string

// NewRunner returns a runner whose groups follow the processes' lineage.
func NewRunner() (*Runner, error) {
	r := &Runner{owners: freezer{group: jobs}, agents: freezer{group: agentJobs}}
	return r, r.SetEnv(nil)
}

// runAsUser goes through launchctl, which joins the user's session as only root
// may. Outside it, a command finds no clipboard, keychain or apps.
func runAsUser(cmd *exec.Cmd) {
	const launchctl = "/bin/launchctl"
	cmd.Args = append([]string{launchctl, "asuser", strconv.Itoa(account.UID), wire.MacProgram, AsUserRole, cmd.Dir, cmd.Path}, cmd.Args...)
	cmd.Path, cmd.Dir = launchctl, "/"
	for i, variable := range cmd.Env {
		cmd.Env[i] = held + variable
	}
}

// ExecAsUser gives root's rights up, and becomes the program. It returns only if it fails.
func ExecAsUser(dir, path string, argv []string) error {
	var env []string
	for _, variable := range os.Environ() {
		if own, ok := strings.CutPrefix(variable, held); ok {
			env = append(env, own)
		}
	}
	for _, step := range []func() error{
		func() error { return syscall.Setgroups([]int{account.GID}) },
		func() error { return syscall.Setgid(account.GID) },
		func() error { return syscall.Setuid(account.UID) },
		func() error { return syscall.Chdir(dir) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return syscall.Exec(path, argv, env)
}
