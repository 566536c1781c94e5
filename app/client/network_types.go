package client

// What happens to a connection that no rule covers.
const (
	NetworkDeny  = "deny"
	NetworkAsk   = "ask"
	NetworkAllow = "allow"
)

// Network says what a sandbox may reach.
type Network struct {
	Default   string            `json:"default,omitempty" doc:"deny (if left out), ask or allow."`
	Allow     []string          `json:"allow,omitempty" doc:"Such as example.com, *.example.org, example.net:22 or GET api.example.com/repos/*."`
	Deny      []string          `json:"deny,omitempty" doc:"These win over allow."`
	Hosts     map[string]string `json:"hosts,omitempty" doc:"Where a name leads, such as shop.test:80 to 127.0.0.1:3000. It allows nothing by itself."`
	HostPorts []int             `json:"host_ports,omitempty" doc:"Ports on which the guest's localhost is the host's."`
}
