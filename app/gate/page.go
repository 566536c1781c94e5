package gate

import (
	"cmp"
	_ "embed" // for the page
	"fmt"
	"html/template"
	"net/http"
	"strings"

	"belljar/app/rules"
)

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Parse(pageSource))

// stateHeader tells a program that an answer is the gate's own, and which.
const stateHeader = "Belljar-Gate"

// page is the gate's own answer to a request.
type page struct {
	status int

	State, Label   string
	Title, Because string
	Heading, Steps string
	Command        string
	Sandbox        string
}

func (c *conn) blockedPage(r *refusal) page {
	what := rules.Authority(cmp.Or(r.host, c.host), c.shownPort())
	p := page{
		status: cmp.Or(r.status, http.StatusForbidden), State: "blocked", Label: "Blocked by Belljar", Sandbox: c.options.Sandbox,
		Title:   what + " is blocked",
		Because: fmt.Sprintf("Belljar blocked %s because %s. This is not a network fault.", c.named(r), r.reason),
		Heading: "To allow it",
	}
	if r.request != "" {
		p.Title = "This request to " + p.Title
	}
	p.Steps, p.Command = c.advice(r)
	return p
}

func (c *conn) named(r *refusal) string {
	endpoint := rules.Authority(cmp.Or(r.host, c.host), c.port)
	if r.request != "" {
		return r.request + " on " + endpoint
	}
	return endpoint
}

func (c *conn) shownPort() int {
	if rules.IsWebPort(c.port) {
		return 0
	}
	return c.port
}

const inTheWindow = "in Belljar's window: choose “More…” on this sandbox, then “Change sites…”. Then try again."

func (c *conn) advice(r *refusal) (steps, command string) {
	switch {
	case r.remedy == noRemedy:
		return "", ""
	case r.remedy == undenyIt:
		return "The sandbox's owner must first take that rule off its deny list.", ""
	case r.remedy == trustIt:
		return "Nothing was sent. If the certificate comes from a private authority, the sandbox's owner can trust that on their own computer and restart Belljar.", ""
	case rules.IsLocalhost(c.host):
		return fmt.Sprintf("The sandbox's owner can add %d to host_ports in its network.", c.port), ""
	case r.remedy == mapIt, rules.IsLocal(c.host):
		return "The sandbox's owner can give it a name under hosts in the sandbox's network, and allow that name.", ""
	}
	// The path stays out of the command: the guest wrote it, and a person may paste it.
	command = fmt.Sprintf("belljar allow %s %s", cmp.Or(c.options.Sandbox, "SANDBOX"), rules.Authority(c.host, c.shownPort()))
	if r.request != "" {
		return "The sandbox's owner can add a rule for this method and path, or allow the whole site, " + inTheWindow, command
	}
	if c.options.Asking(c.host, c.port) {
		return "The sandbox's owner can answer Belljar's prompt, if there is one, or allow the site " + inTheWindow, command
	}
	return "If they trust this site, the sandbox's owner can allow it " + inTheWindow, command
}

func (c *conn) unreachablePage(o *outage) page {
	return page{
		status: http.StatusBadGateway, State: "unreachable", Label: "Allowed, but offline", Sandbox: c.options.Sandbox,
		Title:   rules.Authority(c.host, c.shownPort()) + " cannot be reached",
		Because: fmt.Sprintf("The sandbox may use %s, but %s.", c.endpoint(), o.reason),
		Heading: "What to check",
		Steps:   "The server may be down, the name mistyped, or the computer that runs the sandbox offline. Check its connection and proxy, then try again.",
	}
}

// write closes the connection, so that the next try is decided afresh.
func (p page) write(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set(stateHeader, p.State)
	header.Set("Connection", "close")
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	if !strings.Contains(r.Header.Get("Accept"), "text/html") {
		header.Set("Content-Type", "text/plain; charset=utf-8")
		w.WriteHeader(p.status)
		text := p.Because + "\n" + p.Steps
		if p.Command != "" {
			text += "\nThe owner can also run this in a terminal outside the sandbox:\n\n    " + p.Command
		}
		_, _ = fmt.Fprintln(w, strings.TrimSpace(text))
		return
	}
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:")
	w.WriteHeader(p.status)
	_ = pageTemplate.Execute(w, p) // It fails only if the guest has gone.
}
