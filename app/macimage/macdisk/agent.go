package macdisk

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"howett.net/plist"

	"belljar/guest/wire"
)

// App is the agent as a signed app bundle. macOS lists nothing less in its privacy settings.
type App struct {
	dir string
	// requirement is what a grant knows the app by, compiled.
	requirement []byte
}

var designated = regexp.MustCompile(`designated => (.+)`)

// onVolume turns a path in the guest into one on its Data volume.
func onVolume(name string) string { return strings.TrimPrefix(name, "/") }

// Sign makes the app of the agent's program, with an ad-hoc signature.
func (e Editor) Sign(ctx context.Context, program []byte) (*App, error) {
	app := &App{dir: filepath.Join(e.Dir, path.Base(wire.MacApp))}
	executable := filepath.Join(app.dir, strings.TrimPrefix(wire.MacProgram, wire.MacApp))
	info := xmlPlist(map[string]any{
		"CFBundleIdentifier": wire.MacBundleID, "CFBundleName": wire.MacAppName, "CFBundleExecutable": path.Base(wire.MacProgram),
		"CFBundlePackageType": "APPL", "CFBundleVersion": "1", "CFBundleShortVersionString": "1", "LSUIElement": true, "NSHighResolutionCapable": true,
	})
	err := errors.Join(
		os.MkdirAll(filepath.Dir(executable), 0o700),
		os.WriteFile(executable, program, 0o700),
		os.WriteFile(filepath.Join(app.dir, "Contents", "Info.plist"), info, 0o600),
	)
	if err == nil {
		_, err = e.Host.Run(ctx, "/usr/bin/codesign", "--force", "--sign", "-", "--identifier", wire.MacBundleID, app.dir)
	}
	if err == nil {
		app.requirement, err = e.requirementOf(ctx, app.dir)
	}
	return app, err
}

func (e Editor) requirementOf(ctx context.Context, app string) ([]byte, error) {
	shown, err := e.Host.Run(ctx, "/usr/bin/codesign", "--display", "-r-", app)
	if err != nil {
		return nil, err
	}
	match := designated.FindSubmatch(shown)
	if match == nil {
		return nil, errors.New("codesign names no designated requirement")
	}
	text, compiled := filepath.Join(e.Dir, "requirement.txt"), filepath.Join(e.Dir, "requirement")
	if err := os.WriteFile(text, match[1], 0o600); err != nil {
		return nil, err
	}
	if _, err := e.Host.Run(ctx, "/usr/bin/csreq", "-r", text, "-b", compiled); err != nil {
		return nil, err
	}
	return os.ReadFile(compiled)
}

// Install puts the app on the disk in the place of any earlier one, has launchd
// start it, and keeps Setup Assistant away.
func (e Editor) Install(ctx context.Context, app *App) error {
	return e.edit(ctx, func(_ context.Context, v *volume) error {
		return errors.Join(
			app.copyTo(v),
			putJob(v, "Library/LaunchDaemons", wire.MacRoleDaemon, map[string]any{"StandardErrorPath": "/dev/tty.virtio"}),
			putJob(v, "Library/LaunchAgents", wire.MacRoleDesktop, map[string]any{"LimitLoadToSessionType": "Aqua"}),
			v.touch("private/var/db/.AppleSetupDone"),
			v.touch("Library/User Template/.skipbuddy"),
		)
	})
}

// copyTo copies content alone, so no quarantine attribute comes along.
func (a *App) copyTo(v *volume) error {
	to, files := onVolume(wire.MacApp), os.DirFS(a.dir)
	if err := v.folder(path.Dir(to), rootWheel); err != nil {
		return err
	}
	if err := v.root.RemoveAll(to); err != nil {
		return err
	}
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		if name = path.Join(to, name); name == onVolume(wire.MacProgram) {
			return v.put(name, data, 0o755, rootWheel)
		}
		return v.put(name, data, 0o644, rootWheel)
	})
}

func putJob(v *volume, folder, role string, job map[string]any) error {
	label := wire.MacBundleID + "." + role
	job["Label"], job["ProgramArguments"] = label, []string{wire.MacProgram, role}
	// Without a type, launchd throttles a job and all that it starts.
	job["RunAtLoad"], job["KeepAlive"], job["ProcessType"] = true, true, "Interactive"
	return v.put(path.Join(folder, label+".plist"), xmlPlist(job), 0o644, rootWheel)
}

// xmlPlist cannot fail for the plain values that it gets.
func xmlPlist(value map[string]any) []byte {
	data, _ := plist.MarshalIndent(value, plist.XMLFormat, "\t")
	return data
}
