package macos

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"howett.net/plist"

	"belljar/guest/wire"
)

const (
	swVers      = "/usr/bin/sw_vers"
	dscl        = "/usr/bin/dscl"
	defaults    = "/usr/bin/defaults"
	loginWindow = "/Library/Preferences/com.apple.loginwindow"
	// firstPerson is the lowest user ID that is not the system's.
	firstPerson = 500
)

// listeners are the services that would take connections.
var listeners = []string{"com.openssh.sshd", "com.apple.screensharing", "com.apple.smbd", "com.apple.AEServer"}

// leftovers give a pulled image's account its sudo, or start that image's own agents.
var leftovers = []string{"etc/sudoers.d/*", "Library/Launch*/org.cirruslabs.*", "Library/Launch*/com.trycua.*"}

// welcomes are the screens of a first login.
var welcomes = []string{
	"Accessibility", "ActivationLock", "AppStore", "AppearanceSetup", "ApplePaySetup", "CloudSetup", "Intelligence", "LockdownMode",
	"Privacy", "ScreenTime", "SiriSetup", "SyncSetup", "SyncSetup2", "TermsOfAddress", "TouchIDSetup", "TrueTonePrivacy", "iCloudLoginForStorageServices",
}

// provisioner does nothing more after its first failure.
type provisioner struct {
	*Daemon
	ctx context.Context
	err error
}

func (d *Daemon) provision(ctx context.Context, req wire.MacProvision) error {
	if req.AdminPassword == "" || strings.ContainsFunc(req.AdminPassword, unicode.IsControl) {
		return wire.Errorf(wire.Invalid, "The administrator's password is empty, or has a control character.")
	}
	p := &provisioner{Daemon: d, ctx: ctx}
	before := p.people()
	if slices.Contains(before, wire.MacUser) || slices.Contains(before, wire.MacAdmin) {
		return wire.Errorf(wire.Invalid, "This macOS already has an account called %s or %s. Choose another image.", wire.MacUser, wire.MacAdmin)
	}
	password := rand.Text()
	p.addAccount(wire.MacAdmin, wire.MacUID+1, req.AdminPassword, "-admin")
	p.addAccount(wire.MacUser, wire.MacUID, password)
	for _, name := range before {
		p.disable(name)
	}
	p.furnishHome()
	p.write("/etc/kcpassword", kcpassword(password), 0o600)
	p.run(defaults, "write", loginWindow, "autoLoginUser", "-string", wire.MacUser)
	p.try(defaults, "delete", loginWindow, "AccountInfo")
	p.run("/usr/bin/pmset", "-a", "sleep", "0", "displaysleep", "0", "disksleep", "0")
	for _, label := range listeners {
		p.run("/bin/launchctl", "disable", "system/"+label)
	}
	for _, pattern := range leftovers {
		paths, _ := filepath.Glob(filepath.Join(d.Root, pattern)) // The patterns are well formed.
		for _, path := range paths {
			p.err = errors.Join(p.err, os.RemoveAll(path))
		}
	}
	return p.err
}

func (p *provisioner) feed(stdin string, argv ...string) (out string) {
	if p.err == nil {
		out, p.err = p.Run(p.ctx, stdin, argv...)
	}
	return out
}

func (p *provisioner) run(argv ...string) string { return p.feed("", argv...) }

// try is for a removal, which fails if there is nothing to remove.
func (p *provisioner) try(argv ...string) {
	if p.err == nil {
		_, _ = p.Run(p.ctx, "", argv...)
	}
}

// write replaces the file, so that it has the mode whatever the old one had.
func (p *provisioner) write(name string, content []byte, mode os.FileMode) {
	if p.err == nil {
		path := filepath.Join(p.Root, name)
		p.err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.RemoveAll(path), os.WriteFile(path, content, mode))
	}
}

func (p *provisioner) people() (names []string) {
	for line := range strings.Lines(p.run(dscl, ".", "-list", "/Users", "UniqueID")) {
		var name string
		var id int
		if _, err := fmt.Sscan(line, &name, &id); err == nil && id >= firstPerson && name[0] != '_' {
			names = append(names, name)
		}
	}
	return names
}

// addAccount keeps the password off the command line, which every user can read.
func (p *provisioner) addAccount(name string, id int, password string, options ...string) {
	p.feed(password, append([]string{
		"/usr/sbin/sysadminctl", "-addUser", name, "-UID", strconv.Itoa(id), "-GID", strconv.Itoa(wire.MacGID), "-home", "/Users/" + name, "-password", "-",
	}, options...)...)
	// sysadminctl's status is 0 even when it fails.
	if people := p.people(); p.err == nil && !slices.Contains(people, name) {
		p.err = wire.Errorf(wire.Failed, "macOS did not make the account %s.", name)
	}
}

func (p *provisioner) disable(name string) {
	p.run("/usr/bin/pwpolicy", "-u", name, "-disableuser")
	p.run(dscl, ".", "-create", "/Users/"+name, "UserShell", "/usr/bin/false")
	p.try("/usr/sbin/dseditgroup", "-o", "edit", "-d", name, "-t", "user", "admin")
}

func (p *provisioner) furnishHome() {
	const preferences = wire.MacHome + "/Library/Preferences/"
	p.run("/usr/bin/ditto", "/Library/User Template/Non_localized", "/Library/User Template/English.lproj", wire.MacHome)
	version, build := p.run(swVers, "-productVersion"), p.run(swVers, "-buildVersion")
	seen := map[string]any{"LastSeenBuddyBuildVersion": build, "LastPreLoginTasksPerformedBuild": build, "LastPreLoginTasksPerformedVersion": version}
	for _, screen := range welcomes {
		seen["DidSee"+screen] = true
	}
	for _, screen := range []string{"AgeRangeSelection", "Cloud", "Diagnostics", "Intelligence", "Siri", "iCloudStorageServices"} {
		seen["LastSeen"+screen+"ProductVersion"] = version
	}
	for domain, values := range map[string]map[string]any{
		"com.apple.SetupAssistant": seen,
		"com.apple.screensaver":    {"idleTime": 0, "askForPassword": 0},
		// Typed text must arrive as it is, and a held key repeat.
		".GlobalPreferences": {
			"ApplePressAndHoldEnabled": false, "NSAutomaticCapitalizationEnabled": false, "NSAutomaticDashSubstitutionEnabled": false,
			"NSAutomaticPeriodSubstitutionEnabled": false, "NSAutomaticQuoteSubstitutionEnabled": false, "NSAutomaticSpellingCorrectionEnabled": false,
		},
	} {
		content, _ := plist.Marshal(values, plist.XMLFormat) // It holds plain values only.
		p.write(preferences+domain+".plist", content, 0o600)
	}
	p.write(wire.MacHome+"/.zprofile", fmt.Appendf(nil, "[ ! -r %[1]s ] || . %[1]s\n", wire.MacEnvFile), 0o644)
	p.run("/usr/sbin/chown", "-R", "-P", fmt.Sprintf("%d:%d", wire.MacUID, wire.MacGID), wire.MacHome)
}

// kcpassword is a password as automatic login reads it.
func kcpassword(password string) []byte {
	const key, block = "\x7d\x89\x52\x23\xd2\xbc\xdd\xea\xa3\xb9\x1f", 12
	masked := make([]byte, (len(password)/block+1)*block)
	copy(masked, password)
	for i := range masked {
		masked[i] ^= key[i%len(key)]
	}
	return masked
}
