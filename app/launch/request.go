package launch

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
)

var (
	serviceName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,62}$`)
	hostName    = regexp.MustCompile(`^[a-z]([a-z0-9_-]{0,61}[a-z0-9])?$`)
	// takenNames already mean something in a guest.
	takenNames = []string{client.Main, "localhost", "belljar"}
)

// With is the plan with what a request gives in place of its own. Root goes with
// the command that it was given for.
func (p Plan) With(req client.CreateRequest) (Plan, error) {
	if req.Command != nil {
		p.Command, p.Root = req.Command, false
	}
	p.Cwd, p.Root = cmp.Or(req.Cwd, p.Cwd), p.Root || req.Root
	if req.Services != nil {
		p.Services = map[string]int{}
		for name, port := range req.Services {
			if _, twice := p.Services[fold(name)]; twice {
				return p, fault.New(fault.Invalid, "Two services are named %.80q.", fold(name)).WithHint("Case does not matter in a name.")
			}
			p.Services[fold(name)] = port
		}
	}
	if req.WaitFor != nil {
		p.WaitFor = nil
		for _, w := range req.WaitFor {
			if w.Service, w.HTTP = fold(w.Service), strings.TrimSpace(w.HTTP); w.HTTP != "" && !strings.Contains(w.HTTP, "://") {
				w.HTTP = "/" + strings.TrimPrefix(w.HTTP, "/")
			}
			p.WaitFor = append(p.WaitFor, w)
		}
	}
	if req.Sidecars != nil {
		p.Sidecars = nil
		for _, s := range req.Sidecars {
			s.Image = strings.TrimSpace(s.Image)
			s.Name = cmp.Or(fold(s.Name), nameAfter(s.Image))
			p.Sidecars = append(p.Sidecars, Sidecar{Sidecar: s})
		}
	}
	return p, nil
}

// nameAfter gives "redis" for "registry.example/team/redis:7".
func nameAfter(image string) string {
	name, _, _ := strings.Cut(image, "@")
	name, _, _ = strings.Cut(path.Base(name), ":")
	return strings.ReplaceAll(fold(name), ".", "-")
}

// Check refuses a plan that could not be carried out.
func (p Plan) Check(config *settings.Config) error {
	errs := []error{
		settings.Services.Check(config, "The number of services", len(p.Services)),
		settings.Services.Check(config, "The number of entries in wait_for", len(p.WaitFor)),
		settings.Sidecars.Check(config, "The number of sidecars", len(p.Sidecars)),
	}
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	errs = append(errs, checkCommand(p.Command, p.Cwd, config))
	for _, name := range slices.Sorted(maps.Keys(p.Services)) {
		if !serviceName.MatchString(name) {
			return fault.New(fault.Invalid, "A service cannot be named %.80q.", name).WithHint("Start with a letter, and use up to 63 of a to z, digits, - and _.")
		}
		errs = append(errs, checkPort("The port of the service "+name, p.Services[name]))
	}
	for i, s := range p.Sidecars {
		errs = append(errs, s.check(p.Sidecars[:i], config))
	}
	for _, w := range p.WaitFor {
		errs = append(errs, p.checkWait(w, config))
	}
	return cmp.Or(errs...)
}

func checkPort(what string, port int) error {
	if port < 1 || port > 65535 {
		return fault.New(fault.Invalid, "%s must be from 1 to 65535, not %d.", what, port)
	}
	return nil
}

func checkCommand(command *client.Command, cwd string, config *settings.Config) error {
	c := *cmp.Or(command, &client.Command{})
	all := c.Line + strings.Join(c.Argv, " ") + cwd
	switch {
	case len(c.Argv) > 0 && c.Argv[0] == "":
		return fault.New(fault.Invalid, "A command's first word is empty.").WithHint("Name the program there, or give [] to run nothing.")
	case strings.ContainsRune(all, 0):
		return fault.New(fault.Invalid, "A command and its cwd cannot hold a NUL character.")
	}
	return settings.CommandBytes.Check(config, "The size of the command", len(all))
}

func (s Sidecar) check(earlier []Sidecar, config *settings.Config) error {
	switch {
	case s.Image == "":
		return fault.New(fault.Invalid, "A sidecar has no image.").WithHint("Give one such as redis:7.")
	case !hostName.MatchString(s.Name) || slices.Contains(takenNames, s.Name):
		return fault.New(fault.Invalid, "A sidecar cannot be named %.80q.", s.Name).
			WithHint("Give it a name of up to 63 of a to z, digits and -, which starts with a letter and is none of %s.", strings.Join(takenNames, ", "))
	case (Plan{Sidecars: earlier}).hasSidecar(s.Name):
		return fault.New(fault.Invalid, "Two sidecars are named %s.", s.Name).WithHint("Give each a name of its own.")
	}
	if err := settings.Services.Check(config, "The number of a sidecar's ports", len(s.Ports)); err != nil {
		return err
	}
	for _, port := range s.Ports {
		if err := checkPort("A port of the sidecar "+s.Name, port); err != nil {
			return err
		}
		if i := slices.IndexFunc(earlier, func(other Sidecar) bool { return slices.Contains(other.Ports, port) }); i >= 0 {
			return fault.New(fault.Invalid, "The sidecars %s and %s both have %d in ports.", earlier[i].Name, s.Name, port).
				WithHint("Leave it out, and give each a service with its own name.")
		}
	}
	return checkCommand(s.Command, s.Cwd, config)
}

func (p Plan) checkWait(w client.Wait, config *settings.Config) error {
	if _, err := p.Endpoint(w.Service); err != nil {
		f := fault.From(err)
		return fault.New(fault.Invalid, "wait_for cannot be met. %s", f.Detail).WithHint("%s", f.Hint)
	}
	if _, err := probeRequest(w.HTTP, 1); err != nil || w.HTTP != "" && w.HTTP[0] != '/' {
		return fault.New(fault.Invalid, "http in wait_for is a path, not %.80q.", w.HTTP).WithHint("Give one such as / or /healthz.")
	}
	switch {
	case w.TimeoutS < 0:
		return fault.New(fault.Invalid, "timeout_s in wait_for cannot be %d.", w.TimeoutS).WithHint("Leave it out for %d seconds.", defaultWaitS)
	case w.TimeoutS > settings.WaitForS.In(config):
		return settings.WaitForS.Refusal(config, fault.Invalid, "timeout_s in wait_for")
	}
	return nil
}
