package process

import (
	"cmp"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf16"

	"belljar/guest/account"
	"belljar/guest/win32"
	"belljar/guest/wire"
)

// maxShellLine is the most that cmd.exe takes.
const maxShellLine = 8191

// These are read before the sandbox's variables can change them.
var (
	system = filepath.Join(os.Getenv("SystemRoot"), "System32")
	shell  = filepath.Join(system, "cmd.exe")
)

// published is guarded by the Runner's mu.
var published win32.Variables

// NewRunner returns a Runner.
func NewRunner() *Runner {
	return &Runner{owners: freezer{group: jobs}, agents: freezer{group: agentJobs}}
}

// SetEnv replaces the variables that later processes get.
func (r *Runner) SetEnv(env map[string]string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.env = env
	return published.Replace(env)
}

// command passes over Root: the desktop user is an administrator, and there is no other.
func command(req wire.Exec, shared map[string]string) (*exec.Cmd, error) {
	cmd := &exec.Cmd{Args: req.Argv, Dir: account.Resolve(req.Cwd), Env: os.Environ(), SysProcAttr: &syscall.SysProcAttr{}}
	for _, env := range []map[string]string{shared, req.Env} {
		for _, name := range slices.Sorted(maps.Keys(env)) {
			cmd.Env = append(cmd.Env, name+"="+env[name])
		}
	}
	cmd.Env = cmd.Environ() // Of names that differ only by case, the last counts.
	if info, err := os.Stat(cmd.Dir); err != nil || !info.IsDir() {
		return nil, wire.Errorf(wire.Invalid, "The working folder %s does not exist.", cmd.Dir)
	}
	var err error
	if len(cmd.Args) == 0 {
		cmd.Path, cmd.Args = shell, []string{shell}
		cmd.SysProcAttr.CmdLine, err = shellLine(req.Command)
	} else if cmd.Path, err = lookPath(cmd.Args[0], cmd.Env, cmd.Dir); err == nil {
		// Programs such as cmd.exe take a slash in their own name for a switch.
		cmd.Args = append([]string{cmd.Path}, cmd.Args[1:]...)
	}
	return cmd, err
}

// shellLine has cmd.exe run a command as it was typed, with UTF-8 for its output.
func shellLine(command string) (string, error) {
	if command = strings.TrimSpace(command); strings.ContainsAny(command, "\r\n") {
		return "", wire.Errorf(wire.Invalid, "cmd.exe runs one line only. Join the commands with &&, or give argv for powershell.")
	}
	line := shell + ` /d /s /c "` + filepath.Join(system, "chcp.com") + ` 65001 <nul >nul & ` + command + `"`
	if len(utf16.Encode([]rune(line))) > maxShellLine {
		return "", wire.Errorf(wire.TooLarge, "cmd.exe takes about 8,000 characters at most. Put the command in a file.")
	}
	return line, nil
}

// lookPath searches the new process's PATH, where exec.LookPath would search the agent's.
func lookPath(name string, env []string, cwd string) (string, error) {
	variable := func(wanted string) string {
		for _, entry := range env {
			if key, value, _ := strings.Cut(entry, "="); strings.EqualFold(key, wanted) {
				return value
			}
		}
		return ""
	}
	var files []string
	switch {
	case !strings.ContainsAny(name, `/\:`):
		for _, folder := range filepath.SplitList(variable("PATH")) {
			files = append(files, filepath.Join(folder, name))
		}
	case strings.ContainsAny(name[:1], `~/\`) || filepath.IsAbs(name):
		files = []string{account.Resolve(name)}
	default:
		files = []string{name}
	}
	endings := filepath.SplitList(cmp.Or(variable("PATHEXT"), ".com;.exe;.bat;.cmd"))
	if filepath.Ext(name) != "" {
		endings = append([]string{""}, endings...)
	}
	for _, file := range files {
		if !filepath.IsAbs(file) {
			file = filepath.Join(cwd, file)
		}
		for _, ending := range endings {
			if info, err := os.Stat(file + ending); err == nil && !info.IsDir() {
				return file + ending, nil
			}
		}
	}
	return "", wire.Errorf(wire.NotFound, "There is no program called %q in the sandbox.", name)
}
