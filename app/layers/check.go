package layers

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
	"belljar/guest/wire"
)

const kindNames = "apt, pip, uv, run, copy and env"

var (
	// aptName has an architecture, a version or a release after it, or is the path of a package.
	aptName      = regexp.MustCompile(`^([a-z0-9][a-z0-9+.:-]*([=/][\w+.:~*-]+)?|/.+\.deb)$`)
	variableName = regexp.MustCompile(`^[^=\s\p{Cc}]+$`)
)

// kinds names the fields of a layer that are set.
func kinds(l client.Layer) (set []string) {
	for name, isSet := range map[string]bool{"apt": l.Apt != nil, "pip": l.Pip != nil, "uv": l.UV != nil, "run": l.Run != "", "copy": l.Copy != nil, "env": l.Env != nil} {
		if isSet {
			set = append(set, name)
		}
	}
	return set
}

// kind is for a layer that Check has returned.
func kind(l client.Layer) string { return kinds(l)[0] }

// Check returns layers in the one spelling by which they are cached.
func Check(layers []client.Layer, config *settings.Config) ([]client.Layer, error) {
	if err := settings.Layers.Check(config, "The number of layers", len(layers)); err != nil {
		return nil, err
	}
	layers = slices.Clone(layers)
	for i := range layers {
		if err := check(&layers[i], config); err != nil {
			return nil, numbered(i+1, err)
		}
	}
	return layers, nil
}

// numbered says which layer an error is about.
func numbered(number int, err error) error {
	known := *fault.From(err)
	known.Detail = fmt.Sprintf("Layer %d: %s", number, known.Detail)
	return &known
}

func check(l *client.Layer, config *settings.Config) (err error) {
	if len(kinds(*l)) != 1 {
		return fault.New(fault.Invalid, "It must have exactly one of %s.", kindNames).WithHint("Give each step a layer of its own.")
	}
	name := kind(*l)
	switch name {
	case "apt":
		l.Apt, err = aptPackages(l.Apt)
	case "pip":
		l.Pip = pipArguments(l.Pip)
	case "uv":
		l.UV = pipArguments(l.UV)
	case "run":
		l.Run = strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(l.Run, "\uFEFF"), "\r\n", "\n"))
	case "copy":
		l.Copy = &client.LayerCopy{From: strings.TrimSpace(l.Copy.From), To: strings.TrimSpace(l.Copy.To)}
		err = checkCopy(*l.Copy, config)
	case "env":
		err = checkEnv(l.Env)
	}
	switch text := strings.Join(words(*l), " "); {
	case err != nil:
		return err
	case text == "":
		return fault.New(fault.Invalid, "Its %s is empty.", name).WithHint("Fill it in, or leave the layer out.")
	case strings.ContainsRune(text, 0):
		return fault.New(fault.Invalid, "Its %s has a NUL character.", name)
	case name == "env":
		return settings.EnvBytes.Check(config, "The size of env", len(text))
	default:
		return settings.CommandBytes.Check(config, "The size of its "+name, len(text))
	}
}

// words are all that a layer says, but for paths of the host.
func words(l client.Layer) []string {
	all := slices.Concat(l.Apt, l.Pip, l.UV)
	if l.Run != "" {
		all = append(all, l.Run)
	}
	if l.Copy != nil {
		all = append(all, l.Copy.To)
	}
	for name, value := range l.Env {
		all = append(all, name+"="+value)
	}
	return all
}

// aptPackages sorts, since the order makes no difference to apt.
func aptPackages(items []string) ([]string, error) {
	packages := strings.Fields(strings.Join(items, " "))
	for i, item := range packages {
		if end := strings.IndexAny(item+"=", "=/"); end > 0 {
			packages[i] = strings.ToLower(item[:end]) + item[end:]
		}
		if !aptName.MatchString(packages[i]) {
			return nil, fault.New(fault.Invalid, "%.80q is not the name of a Debian package.", item).
				WithHint("Write name, name=version or the path of a .deb in the image. A run layer can give apt options.")
		}
	}
	slices.Sort(packages)
	return slices.Compact(packages), nil
}

// pipArguments takes each item as a line of a requirements file: an option may have its value with it.
func pipArguments(items []string) (args []string) {
	for _, item := range items {
		switch item = strings.TrimSpace(item); {
		case strings.HasPrefix(item, "-"):
			args = append(args, strings.Fields(item)...)
		case item != "":
			args = append(args, item)
		}
	}
	return args
}

func checkCopy(c client.LayerCopy, config *settings.Config) error {
	if !filepath.IsAbs(c.From) {
		return fault.New(fault.Invalid, "The path %.200q to copy from is not absolute.", c.From).WithHint("Give its whole path on this computer.")
	}
	if !path.IsAbs(c.To) && !strings.HasPrefix(c.To+"/", "~/") {
		return fault.New(fault.Invalid, "The path %.200q to copy to is not absolute.", c.To).WithHint("Start it with / or ~/.")
	}
	for _, dir := range []string{"/dev", "/proc", "/sys", wire.BuildDir} {
		if strings.HasPrefix(path.Clean(c.To)+"/", dir+"/") {
			return fault.New(fault.Invalid, "Nothing can be copied to %s, which is no part of an image.", dir).WithHint("Choose another folder, such as /opt.")
		}
	}
	return settings.PathBytes.Check(config, "The size of the path", len(c.To))
}

// checkEnv never quotes a value, which may be a secret.
func checkEnv(env map[string]string) error {
	for name := range env {
		if !variableName.MatchString(name) {
			name, _, _ = strings.Cut(name, "=")
			return fault.New(fault.Invalid, "The name of the variable %.80q is not valid.", name).
				WithHint("A name is not empty, and has no =, spaces or control characters.")
		}
	}
	return nil
}
