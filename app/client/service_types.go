package client

import (
	"encoding/json"
	"time"
)

// Main is the name by which sidecars reach their sandbox, and the ID of its
// command among its processes.
const Main = "main"

// LinkHeader carries a service link's secret.
const LinkHeader = "X-Belljar-Link"

// Command is a line for the shell, or a program with its arguments. In JSON it
// is a string or a list. The zero value runs nothing.
type Command struct {
	Line string
	Argv []string
}

// MarshalJSON writes the string or the list.
func (c Command) MarshalJSON() ([]byte, error) {
	if c.Line != "" {
		return json.Marshal(c.Line)
	}
	return json.Marshal(append([]string{}, c.Argv...))
}

// UnmarshalJSON reads either.
func (c *Command) UnmarshalJSON(data []byte) error {
	if *c = (Command{}); json.Unmarshal(data, &c.Line) == nil {
		return nil
	}
	return json.Unmarshal(data, &c.Argv)
}

// Wait keeps a sandbox from being ready until a service answers.
type Wait struct {
	Service  string `json:"service" doc:"A name in services, or a port."`
	HTTP     string `json:"http,omitempty" doc:"A path that must answer GET with a status under 400. Without it, the port must take a connection."`
	TimeoutS int    `json:"timeout_s,omitempty" doc:"120 if left out."`
}

// Sidecar is another image that runs in a sandbox's virtual machine, with files,
// processes and ports of its own.
type Sidecar struct {
	Name    string            `json:"name,omitempty" doc:"The host name by which the others reach it. The last part of the image's name if left out."`
	Image   string            `json:"image"`
	Command *Command          `json:"command,omitempty" doc:"In place of the image's entrypoint and command."`
	Env     map[string]string `json:"env,omitempty" doc:"Added to the image's. The sandbox's env does not reach a sidecar."`
	Cwd     string            `json:"cwd,omitempty" doc:"In place of the image's working folder."`
	Ports   []int             `json:"ports,omitempty" doc:"Services and forwards on these ports lead to it. So does a service that has its name."`
	Root    bool              `json:"root,omitempty" doc:"Owner only: run it as root."`
}

// SidecarInfo is a sidecar as the daemon reports it.
type SidecarInfo struct {
	Name        string `json:"name" doc:"Also the ID of its command among the sandbox's processes."`
	Image       string `json:"image"`
	ImageDigest string `json:"image_digest"`
	Ports       []int  `json:"ports,omitempty"`
}

// ForwardRequest is the body of POST S/forwards. It has a port or a service.
type ForwardRequest struct {
	Port     int    `json:"port,omitempty" doc:"The port in the sandbox."`
	Service  string `json:"service,omitempty" doc:"A name in the sandbox's services, in place of port."`
	Sidecar  string `json:"sidecar,omitempty" doc:"Whose port it is: a sidecar's name, or main."`
	HostPort int    `json:"host_port,omitempty" doc:"The port on this computer's loopback. Any free one if left out."`
}

// Forward is a port on loopback that leads to one in a sandbox.
type Forward struct {
	ID      string `json:"id"`
	Address string `json:"address" doc:"host:port on the daemon's computer."`
	Port    int    `json:"port"`
	Sidecar string `json:"sidecar,omitempty"`
}

// ForwardList is the answer to GET S/forwards.
type ForwardList struct {
	Forwards []Forward `json:"forwards"`
}

// ServiceLinkRequest is the body of POST S/services/{name}/links.
type ServiceLinkRequest struct {
	TTLS int `json:"ttl_s,omitempty" doc:"How many seconds the link works for; 3600 if left out."`
}

// ServiceLink carries HTTP, WebSockets and event streams to one service.
type ServiceLink struct {
	ID        string            `json:"id"`
	Service   string            `json:"service"`
	Maker     string            `json:"maker" doc:"The name of the token that made it."`
	URL       string            `json:"url,omitempty" doc:"Add a path to it. The owner's holds a secret and opens in a browser. It is shown this once."`
	Headers   map[string]string `json:"headers,omitempty" doc:"Send these with every request. They are shown this once."`
	ExpiresAt time.Time         `json:"expires_at" doc:"When it stops working, on open connections too."`
}

// ServiceLinkList is the answer to GET S/service-links.
type ServiceLinkList struct {
	Links []ServiceLink `json:"links"`
}
