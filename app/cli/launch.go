package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"belljar/app/client"
)

// addLaunchFlags adds the flags for what a sandbox runs and serves.
func addLaunchFlags(f *pflag.FlagSet, r *client.CreateRequest) {
	f.Var(optionalFlag("COMMAND", &r.Command, parseCommand), "command", `run this at each boot in place of the image's own: a shell line, or a list such as ["redis-server"]`)
	f.StringVar(&r.Cwd, "command-cwd", "", "that command's working `FOLDER`")
	f.BoolVar(&r.Root, "command-root", false, "run that command as root")
	f.Var(parsed{"NAME=PORT", func(s string) error {
		name, text, _ := strings.Cut(s, "=")
		port, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil {
			return errors.New("write it as NAME=PORT, such as web=8000")
		}
		if r.Services == nil {
			r.Services = map[string]int{}
		}
		r.Services[name] = port
		return nil
	}}, "service", "name a port in it; may be repeated")
	f.Var(appendFlag("SERVICE[/PATH][,DURATION]", &r.WaitFor, parseWait), "wait-for", "be ready only once this answers, over HTTP if it has a path; may be repeated")
	f.Var(appendFlag("[NAME=]IMAGE", &r.Sidecars, parseSidecar), "sidecar", "run another image in it, or one described in JSON; may be repeated")
}

// appendFlag collects what parse makes of each use of a flag.
func appendFlag[T any](form string, into *[]T, parse func(string) (T, error)) pflag.Value {
	return parsed{form, func(s string) error {
		item, err := parse(s)
		*into = append(*into, item)
		return err
	}}
}

// parseCommand takes what is no list of strings, such as `[ -e x ] && y`, for a line.
func parseCommand(s string) (client.Command, error) {
	var argv []string
	if json.Unmarshal([]byte(s), &argv) == nil {
		return client.Command{Argv: argv}, nil
	}
	return client.Command{Line: s}, nil
}

func parseWait(s string) (w client.Wait, err error) {
	if i := strings.LastIndex(s, ","); i >= 0 {
		if w.TimeoutS, err = parseSeconds(s[i+1:]); err != nil {
			return w, err
		}
		s = s[:i]
	}
	if w.Service = s; strings.Contains(s, "/") {
		i := strings.Index(s, "/")
		w.Service, w.HTTP = s[:i], s[i:]
	}
	return w, nil
}

func parseSidecar(s string) (sidecar client.Sidecar, err error) {
	if strings.HasPrefix(strings.TrimSpace(s), "{") {
		in := json.NewDecoder(strings.NewReader(s))
		in.DisallowUnknownFields()
		err = in.Decode(&sidecar)
		return sidecar, err
	}
	if name, image, named := strings.Cut(s, "="); named {
		return client.Sidecar{Name: name, Image: image}, nil
	}
	return client.Sidecar{Image: s}, nil
}

// launchRows are the lines of show for what a sandbox serves.
func launchRows(s *client.Sandbox) [][]string {
	var services, sidecars []string
	for _, name := range slices.Sorted(maps.Keys(s.Services)) {
		services = append(services, fmt.Sprint(name, "=", s.Services[name]))
	}
	for _, sidecar := range s.Sidecars {
		sidecars = append(sidecars, sidecar.Name+"="+sidecar.Image)
	}
	return [][]string{{"Services", strings.Join(services, ", ")}, {"Sidecars", strings.Join(sidecars, ", ")}}
}
