package process

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"belljar/guest/account"
	"belljar/guest/wire"
)

// envFile holds the sandbox's variables for the panel's launchers to read.
const envFile = "/run/belljar/env"

// Where the session's D-Bus listens.
const (
	BusSocket  = account.RuntimeDir + "/bus"
	BusAddress = "unix:path=" + BusSocket
)

var shellName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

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

// SetEnv replaces the variables that later processes get.
func (r *Runner) SetEnv(env map[string]string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.env = env
	var script []byte
	for name, value := range env {
		if shellName.MatchString(name) {
			script = fmt.Appendf(script, "export %s='%s'\n", name, strings.ReplaceAll(value, "'", `'\''`))
		}
	}
	if err := os.WriteFile(envFile+".new", script, 0o644); err != nil {
		return err
	}
	return os.Rename(envFile+".new", envFile)
}

// Service prepares a part of the desktop, which the sandbox's variables must not upset.
func Service(argv ...string) (*exec.Cmd, error) {
	// Openbox would read the whole compose table at each change of the keyboard's layout.
	return command(wire.Exec{Argv: argv}, map[string]string{"XCOMPOSEFILE": "/dev/null"})
}

func command(req wire.Exec, shared map[string]string) (*exec.Cmd, error) {
	cmd := &exec.Cmd{Args: req.Argv, Dir: account.Resolve(req.Cwd), SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	env := maps.Clone(rootEnv)
	if !req.Root {
		env = maps.Clone(userEnv)
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: account.UID, Gid: account.GID}
	}
	maps.Copy(env, trustEnv)
	maps.Copy(env, shared)
	maps.Copy(env, req.Env)
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	slices.Sort(cmd.Env)
	if len(cmd.Args) == 0 {
		cmd.Args = []string{"/bin/bash", "-c", req.Command}
	}
	if info, err := os.Stat(cmd.Dir); err != nil || !info.IsDir() {
		return nil, wire.Errorf(wire.Invalid, "The working folder %s does not exist.", cmd.Dir)
	}
	var err error
	cmd.Path, err = lookPath(cmd.Args[0], env["PATH"], cmd.Dir)
	return cmd, err
}

// lookPath searches the new process's PATH, where exec.LookPath would search the agent's.
func lookPath(name, path, cwd string) (string, error) {
	folders := filepath.SplitList(path)
	if strings.HasPrefix(name, "~/") {
		name = account.Resolve(name)
	}
	explicit := strings.Contains(name, "/")
	if explicit {
		folders = []string{""}
	}
	for _, folder := range folders {
		file := filepath.Join(folder, name)
		if !filepath.IsAbs(file) {
			file = filepath.Join(cwd, file)
		}
		if info, err := os.Stat(file); err == nil && !info.IsDir() && (explicit || info.Mode()&0o111 != 0) {
			return file, nil
		}
	}
	return "", wire.Errorf(wire.NotFound, "There is no program called %q in the sandbox.", name)
}

// Start starts cmd inside the group.
func (g Group) Start(cmd *exec.Cmd) error {
	dir, err := os.Open(string(g))
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, int(dir.Fd())
	err = cmd.Start()
	if errors.Is(err, syscall.EAGAIN) {
		return wire.Errorf(wire.Exhausted, "The sandbox is running too many processes to start another.")
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("Cannot run %s: %w", cmd.Path, errno)
	}
	return err
}
