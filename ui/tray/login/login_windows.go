package login

import (
	"errors"

	"golang.org/x/sys/windows/registry"
)

const (
	runKey  = `Software\Microsoft\Windows\CurrentVersion\Run`
	runName = "Belljar"
)

func withRunKey(use func(registry.Key) error) error {
	key, _, err := registry.CreateKey(registry.CURRENT_USER, runKey, registry.QUERY_VALUE|registry.SET_VALUE)
	if err != nil {
		return err
	}
	defer key.Close()
	return use(key)
}

func commandLine(program string) string { return `"` + program + `"` }

func registered(program string) bool {
	var command string
	err := withRunKey(func(key registry.Key) (err error) {
		command, _, err = key.GetStringValue(runName)
		return err
	})
	return err == nil && command == commandLine(program)
}

func register(program string) error {
	return withRunKey(func(key registry.Key) error { return key.SetStringValue(runName, commandLine(program)) })
}

func unregister() error {
	if err := withRunKey(func(key registry.Key) error { return key.DeleteValue(runName) }); !errors.Is(err, registry.ErrNotExist) {
		return err
	}
	return nil
}
