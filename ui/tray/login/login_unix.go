//go:build !windows

package login

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// entry is the file that starts the program on a system.
func entry(system, program string) (path, text string) {
	home := os.Getenv("HOME")
	if system == "darwin" {
		return filepath.Join(home, "Library", "LaunchAgents", "belljar.tray.plist"), fmt.Sprintf(launchAgent, html.EscapeString(program))
	}
	config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	return filepath.Join(config, "autostart", "belljar.desktop"), fmt.Sprintf(desktopEntry, asValue.Replace(asArgument.Replace(program)), asValue.Replace(program))
}

// AbandonProcessGroup lets the daemon outlive the tray, as it does when a person starts that.
const launchAgent = `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
<key>Label</key><string>belljar.tray</string>
<key>ProgramArguments</key><array><string>%s</string></array>
<key>RunAtLoad</key><true/>
<key>AbandonProcessGroup</key><true/>
</dict></plist>
`

// TryExec has the entry passed over once Belljar is uninstalled.
const desktopEntry = `[Desktop Entry]
Type=Application
Name=Belljar
Icon=belljar
Exec="%s"
TryExec=%s
`

// A desktop entry escapes a quoted argument, and then the value as a whole.
var (
	asArgument = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "`", "\\`", `$`, `\$`, `%`, `%%`)
	asValue    = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`)
)

// registered is false once the desktop's own settings have changed the entry, as they do to turn it off.
func registered(program string) bool {
	path, want := entry(runtime.GOOS, program)
	text, err := os.ReadFile(path)
	return err == nil && string(text) == want
}

func register(program string) error {
	path, text := entry(runtime.GOOS, program)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

func unregister() error {
	path, _ := entry(runtime.GOOS, "")
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
