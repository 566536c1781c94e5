package setup

import (
	"fmt"
	"regexp"

	"belljar/hypervisor/winhost"
)

// ElevatedCommand is the hidden command of belljar that calls Elevated. It is
// told all by its arguments, and reads no file that the user could change.
const ElevatedCommand = "setup-elevated"

// Windows's codes, with which the elevated process exits.
const (
	statusBadArguments = 160
	statusRestart      = 3010
)

var userSID = regexp.MustCompile(`^S-1(-\d+)+$`)

// Administrator is what the elevated process asks of Windows. Each call returns
// Windows's own code, and succeeds if there is nothing to change.
type Administrator interface {
	DISM(args ...string) int
	SetMember(sid string, member bool) int
}

// elevatedArgs names the user, since the elevated process may be another account's.
func elevatedArgs(c Changes, undo bool, sid string) []string {
	args := []string{"on"}
	if undo {
		args[0] = "off"
	}
	if c.Group {
		args = append(args, sid)
	}
	for _, f := range c.Features {
		args = append(args, string(f))
	}
	return args
}

// Elevated makes the changes that its arguments name, and returns the exit status.
func Elevated(admin Administrator, args []string) int {
	if len(args) < 2 || args[0] != "on" && args[0] != "off" {
		return statusBadArguments
	}
	for _, arg := range args[1:] {
		if !userSID.MatchString(arg) && winhost.Feature(arg).Title() == "" {
			return statusBadArguments
		}
	}
	on, status := args[0] == "on", 0
	for _, arg := range args[1:] {
		var code int
		switch {
		case userSID.MatchString(arg):
			code = admin.SetMember(arg, on)
		case on:
			code = admin.DISM("/Online", "/Quiet", "/NoRestart", "/Enable-Feature", "/All", "/FeatureName:"+arg)
		default:
			code = admin.DISM("/Online", "/Quiet", "/NoRestart", "/Disable-Feature", "/FeatureName:"+arg)
		}
		if code != 0 && code != statusRestart {
			return code
		}
		status = max(status, code)
	}
	return status
}

// outcome reads the exit status of Elevated.
func outcome(status uint32) (restart bool, err error) {
	if status == 0 || status == statusRestart {
		return status == statusRestart, nil
	}
	return false, fmt.Errorf("Windows could not make a change (code 0x%08X). Finish any updates, restart and try again; Logs\\DISM\\dism.log in the Windows folder says more", status)
}
