package daemon

import (
	"net/netip"
	"runtime"

	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/secrets"
	"belljar/app/tasks"
	"belljar/app/tokens"
)

// openTasks makes what runs the built-in agent.
func (d *daemon) openTasks(own netip.AddrPort, store *tokens.Store) (*tasks.Runner, error) {
	keys, err := secrets.OpenKeys(d.home.ModelKeys(), d.settings, d.log)
	if err != nil {
		return nil, err
	}
	return tasks.New(tasks.Options{Keys: keys, Tokens: store, Settings: d.settings, Program: taskProgram, URL: "http://" + own.String()}), nil
}

func taskProgram() (string, error) {
	name := "belljar-task"
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	path, err := home.Installed(name)
	if err != nil {
		return "", fault.New(fault.Unavailable, "A part of Belljar, belljar-task, is missing.").
			WithHint("Install Belljar again, or in a checkout run `make build`.").WithCause(err)
	}
	return path, nil
}
