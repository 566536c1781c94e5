package secrets

import (
	"errors"

	"github.com/godbus/dbus/v5"
)

const keychainHint = "Run and unlock a Secret Service, such as GNOME Keyring or KeePassXC, and start Belljar from that session."

// reachKeychain keeps the library from starting a session bus that nobody would end.
func reachKeychain() error {
	bus, err := dbus.SessionBusPrivateNoAutoStartup()
	if err != nil {
		return errors.New("there is no session bus")
	}
	return bus.Close()
}
