// Package launch starts what a sandbox runs at each boot, its command and its
// sidecars, and waits until its services answer.
package launch

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/guest/wire"
)

// Plan is what a sandbox runs and serves. Its maps and lists are replaced, never
// written through.
type Plan struct {
	// Command is nil for the image's own.
	Command  *client.Command `json:"command,omitempty"`
	Cwd      string          `json:"cwd,omitempty"`
	Root     bool            `json:"root,omitempty"`
	Services map[string]int  `json:"services,omitempty"`
	WaitFor  []client.Wait   `json:"wait_for,omitempty"`
	Sidecars []Sidecar       `json:"sidecars,omitempty"`
	// Owner says that no agent had a say in it, so that a takeover leaves it running.
	Owner bool `json:"owner,omitempty"`
}

// Sidecar is a sidecar, with its image pinned from its first boot on.
type Sidecar struct {
	client.Sidecar
	Digest string `json:"digest,omitempty"`
}

// Views describes the sidecars for the API.
func (p Plan) Views() (views []client.SidecarInfo) {
	for _, s := range p.Sidecars {
		views = append(views, client.SidecarInfo{Name: s.Name, Image: s.Image, ImageDigest: s.Digest, Ports: s.Ports})
	}
	return views
}

// Imported is the plan as a file may give it: with no root, and not as the owner's.
func (p Plan) Imported() Plan {
	p.Root, p.Owner, p.Sidecars = false, false, slices.Clone(p.Sidecars)
	for i := range p.Sidecars {
		p.Sidecars[i].Root = false
	}
	return p
}

// IsJob reports whether the request's command is work to be waited for. One with
// services is a server, which may well run for good.
func (p Plan) IsJob() bool { return p.Command != nil && len(p.Services) == 0 && len(p.WaitFor) == 0 }

// Endpoint finds a service by its name, or by its port.
func (p Plan) Endpoint(service string) (wire.Endpoint, error) {
	name := fold(service)
	port, known := p.Services[name]
	if number, err := strconv.Atoi(name); err == nil && strconv.Itoa(number) == name {
		return p.endpoint("", number), checkPort("A service's port", number)
	}
	if known {
		return p.endpoint(name, port), nil
	}
	missing := fault.New(fault.NotFound, "The sandbox has no service %.80q.", service)
	if len(p.Services) == 0 {
		return wire.Endpoint{}, missing.WithHint("Give the port in its place, or name it in services when you make the sandbox.")
	}
	return wire.Endpoint{}, missing.WithHint("Give a port, or one of %s.", strings.Join(slices.Sorted(maps.Keys(p.Services)), ", "))
}

// endpoint goes by the name first. A port that no sidecar claims is the sandbox's own.
func (p Plan) endpoint(name string, port int) wire.Endpoint {
	if p.hasSidecar(name) {
		return wire.Endpoint{Sidecar: name, Port: port}
	}
	for _, s := range p.Sidecars {
		if name != client.Main && (slices.Contains(s.Ports, port) || name == "" && p.Services[s.Name] == port) {
			return wire.Endpoint{Sidecar: s.Name, Port: port}
		}
	}
	return wire.Endpoint{Port: port}
}

func (p Plan) hasSidecar(name string) bool {
	return slices.ContainsFunc(p.Sidecars, func(s Sidecar) bool { return s.Name == name })
}

// Forwarded finds what a forward leads to.
func (p Plan) Forwarded(req client.ForwardRequest) (wire.Endpoint, error) {
	sidecar := fold(req.Sidecar)
	switch {
	case req.Service != "" && (req.Port != 0 || sidecar != ""):
		return wire.Endpoint{}, fault.New(fault.Invalid, "A service says which port it is, and whose.").WithHint("Leave port and sidecar out, or service.")
	case req.Service != "":
		return p.Endpoint(req.Service)
	case sidecar != "" && sidecar != client.Main && !p.hasSidecar(sidecar):
		return wire.Endpoint{}, fault.New(fault.NotFound, "The sandbox has no sidecar %.80q.", req.Sidecar).WithHint("`belljar show` lists those that it has.")
	}
	return p.endpoint(sidecar, req.Port), checkPort("port", req.Port)
}

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }
