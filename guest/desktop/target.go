package desktop

import (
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

type targetKind int

const (
	appTarget targetKind = iota
	urlTarget
	fileTarget
)

// classify returns the program, the whole URL or the absolute path that a target stands for.
func classify(target string, exists func(path string) bool) (targetKind, string, error) {
	path := account.Resolve(target)
	switch app := apps[strings.ToLower(target)]; {
	case target == "":
		return 0, "", wire.Errorf(wire.Invalid, "The target is empty. Give a URL, a file or an app.")
	case app != "":
		return appTarget, app, nil
	case withScheme.MatchString(target):
		return urlTarget, target, nil
	case exists(path):
		return fileTarget, path, nil
	case localSite.MatchString(target):
		return urlTarget, "http://" + target, nil
	case publicSite.MatchString(target) && !program.MatchString(target):
		return urlTarget, "https://" + target, nil
	case strings.ContainsAny(target, "/"+string(os.PathSeparator)):
		return 0, "", wire.Errorf(wire.NotFound, "There is no file at %s.", path)
	}
	return appTarget, strings.ToLower(target), nil
}

func errNoSuchTarget(target string) error {
	return wire.Errorf(wire.NotFound, "%q is not a URL, and there is no such file or app. The apps are browser, files, editor and terminal.", target)
}
