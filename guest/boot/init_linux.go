// Package boot is process 1 of a Linux guest. It puts the root file system
// together, starts the agent, and powers off when the agent ends.
package boot

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"belljar/guest/wire"
)

// termGrace is how long programs get to save their state at a shutdown.
const termGrace = 5 * time.Second

// Run never returns. The agent is this same program, started with the
// platform's name as its argument and the wire.Boot on its standard input.
func Run() {
	// no_new_privs belongs to a thread, and passes to what that thread starts.
	runtime.LockOSThread()
	agent, err := start()
	if err != nil {
		log.Printf("boot: %v", err)
	} else {
		reapUntil(agent)
	}
	powerOff()
}

func start() (pid int, err error) {
	if err := mountAll(kernelMounts); err != nil {
		return 0, err
	}
	config, err := os.Open("/" + wire.BootFile)
	if err != nil {
		return 0, err
	}
	defer func() { _ = config.Close() }()
	var told wire.Boot
	if err := json.NewDecoder(io.NewSectionReader(config, 0, math.MaxInt64)).Decode(&told); err != nil {
		return 0, err
	}
	name, err := kernelOption("belljar.platform")
	if err != nil {
		return 0, err
	}
	// A back end that is not told of a reboot counts these lines.
	if word, err := kernelOption("belljar.announce"); err == nil {
		fmt.Printf("[%s]\n", word)
	}
	steps := []func() error{
		func() error { return errors.Join(loadModules(name), loadModules("network")) },
		func() error { return switchRoot(name, told) },
		func() error { return prepareSystem(told.Image.Headless) },
		func() error { return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) },
		refuseWipeOnFork,
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return 0, err
		}
	}
	files := []*os.File{config, os.Stdout, os.Stderr}
	if listen := platforms[name].listen; listen != nil {
		listener, err := listen()
		if err != nil {
			return 0, err
		}
		defer func() { _ = listener.Close() }()
		files = append(files, listener)
	}
	agent, err := os.StartProcess("/proc/self/exe", []string{"belljar-guest", name}, &os.ProcAttr{Env: []string{}, Files: files})
	if err != nil {
		return 0, err
	}
	return agent.Pid, nil
}

func kernelOption(key string) (string, error) {
	cmdline, err := os.ReadFile("/proc/cmdline")
	if err != nil {
		return "", err
	}
	for option := range strings.FieldsSeq(string(cmdline)) {
		if value, ok := strings.CutPrefix(option, key+"="); ok {
			return value, nil
		}
	}
	return "", fmt.Errorf("the kernel's command line has no %s", key)
}

// reapUntil collects orphans until the given process ends.
func reapUntil(pid int) {
	for {
		got, err := unix.Wait4(-1, nil, 0, nil)
		if got == pid || errors.Is(err, unix.ECHILD) {
			return
		}
	}
}

func powerOff() {
	for _, signal := range []unix.Signal{unix.SIGTERM, unix.SIGKILL} {
		_ = unix.Kill(-1, signal)
		gone := make(chan struct{})
		go func() {
			reapUntil(0)
			close(gone)
		}()
		select {
		case <-gone:
		case <-time.After(termGrace):
		}
	}
	unix.Sync()
	log.Fatal(unix.Reboot(unix.LINUX_REBOOT_CMD_POWER_OFF))
}
