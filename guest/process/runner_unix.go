//go:build unix

package process

import (
	"cmp"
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

// shell runs a command line, and workingDir is where, if not in the home. An image may change both.
var shell, workingDir = "/bin/bash", ""

var shellName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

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

func command(req wire.Exec, shared map[string]string) (*exec.Cmd, error) {
	cmd := &exec.Cmd{Args: req.Argv, Dir: account.Resolve(cmp.Or(req.Cwd, workingDir)), SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	env := maps.Clone(rootEnv)
	if !req.Root {
		env = maps.Clone(userEnv)
	}
	maps.Copy(env, trustEnv)
	maps.Copy(env, shared)
	maps.Copy(env, req.Env)
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	slices.Sort(cmd.Env)
	if len(cmd.Args) == 0 {
		cmd.Args = []string{shell, "-c", req.Command}
	}
	if info, err := os.Stat(cmd.Dir); err != nil || !info.IsDir() {
		return nil, wire.Errorf(wire.Invalid, "The working folder %s does not exist.", cmd.Dir)
	}
	var err error
	cmd.Path, err = lookPath(cmd.Args[0], env["PATH"], cmd.Dir)
	if err != nil && cmd.Args[0] == shell {
		err = wire.Errorf(wire.Unsupported, "This sandbox's image has no shell. Give a program and its arguments as argv.")
	}
	if err == nil && !req.Root {
		runAsUser(cmd)
	}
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

func start(cmd *exec.Cmd) error {
	err := cmd.Start()
	if errors.Is(err, syscall.EAGAIN) {
		return wire.Errorf(wire.Exhausted, "The sandbox is running too many processes to start another.")
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("Cannot run %s: %w", cmd.Path, errno)
	}
	return err
}
