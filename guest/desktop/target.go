package desktop

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"belljar/guest/account"
	"belljar/guest/wire"
)

var (
	withScheme = regexp.MustCompile(`(?i)^([a-z][a-z0-9+.-]*://|(about|data|view-source):)`)
	localSite  = regexp.MustCompile(`(?i)^(localhost|[0-9.]+|\[[0-9a-f:]+\])(:[0-9]+)?([/?#]|$)`)
	// program has an ending that is no top-level domain.
	program    = regexp.MustCompile(`(?i)^[^/]+\.(exe|msc|cpl)$`)
	publicSite = regexp.MustCompile(`^([\pL\pN-]+\.)+\pL[\pL\pN-]+\.?(:[0-9]+)?([/?#]|$)`)
)

// TargetKind is what a target names.
type TargetKind int

// The kinds of target.
const (
	AppTarget TargetKind = iota
	URLTarget
	FileTarget
)

// Classify returns the program, the whole URL or the absolute path that a target stands for.
func Classify(target string, apps map[string]string, exists func(path string) bool) (TargetKind, string, error) {
	path := account.Resolve(target)
	switch app := apps[strings.ToLower(target)]; {
	case target == "":
		return 0, "", wire.Errorf(wire.Invalid, "The target is empty. Give a URL, a file or an app.")
	case app != "":
		return AppTarget, app, nil
	case withScheme.MatchString(target):
		return URLTarget, target, nil
	case exists(path):
		return FileTarget, path, nil
	case localSite.MatchString(target):
		return URLTarget, "http://" + target, nil
	case publicSite.MatchString(target) && !program.MatchString(target):
		return URLTarget, "https://" + target, nil
	case strings.ContainsAny(target, "/"+string(os.PathSeparator)):
		return 0, "", wire.Errorf(wire.NotFound, "There is no file at %s.", path)
	}
	return AppTarget, strings.ToLower(target), nil
}

// Exists is for Classify, in an agent that runs as the user.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil || errors.Is(err, fs.ErrPermission)
}

// NoSuchTarget is the error for an app that turns out not to be there.
func NoSuchTarget(target string) error {
	return wire.Errorf(wire.NotFound, "%q is not a URL, and there is no such file or app. The apps are browser, files, editor and terminal.", target)
}
