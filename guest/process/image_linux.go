package process

import (
	"maps"
	"os"

	"belljar/guest/account"
	"belljar/guest/wire"
)

// UseImage gives every later command the image's variables and working folder.
func UseImage(img wire.Image) {
	if img.Headless {
		if _, err := os.Stat(shell); err != nil {
			shell, loginShell = "/bin/sh", "/bin/sh"
		}
		userEnv = map[string]string{"HOME": account.Home, "USER": account.Name, "LOGNAME": account.Name, "XDG_RUNTIME_DIR": account.RuntimeDir,
			"PATH": rootEnv["PATH"] + ":" + account.Home + "/.local/bin", "LANG": "C.UTF-8", "SHELL": shell}
		rootEnv["SHELL"] = shell
		delete(rootEnv, "DISPLAY")
	}
	maps.Copy(userEnv, img.Env)
	maps.Copy(rootEnv, img.Env)
	workingDir = img.WorkingDir
}
