package tray

import (
	"cmp"
	"fmt"
	"net"
	"slices"

	"belljar/app/client"
)

// Request is one question in the approvals window: all that one sandbox wants of
// one site, or one approval of another kind.
type Request struct {
	// Key stays the same while the question is open.
	Key   string
	Title string
	// Lines name all that a yes would cover, and the agent's reasons.
	Lines   []string
	Warning string
	// Status is one short line, which may change without moving anything.
	Status string
	// Subdomains labels the choice of covering the whole site, if there is one.
	Subdomains string
	Choices    []Choice
	// Steady is false just after the question has appeared, changed or moved, when
	// a click may have been meant for something else. A yes must wait for it.
	Steady bool
	// Busy is set while its answer is under way.
	Busy bool

	approvals []client.Approval
}

// Choice is one answer to a Request.
type Choice struct {
	Label string
	Allow bool
	Scope string
}

var refuse = Choice{Label: "No", Scope: client.ScopeSandbox}

const (
	folderWarning = "This sandbox can reach any website, so a hijacked agent could send your files anywhere."
	secretWarning = "This sandbox can reach any website, so a hijacked agent could send anywhere what the secret lets it read."
)

func reachesAnySite(network client.Network) bool { return network.Default == client.NetworkAllow }

// groupRequests keeps the order of keys for those that it has, so that answering
// one host of a site moves nothing else.
func groupRequests(approvals []client.Approval, sandboxes []client.Sandbox, keys []string) (requests []Request) {
	groups, order := map[string][]client.Approval{}, slices.Clone(keys)
	for _, a := range approvals {
		key := a.ID
		if a.Kind == client.ApprovalHost {
			key = a.Sandbox + " " + siteOf(a)
		}
		if groups[key] = append(groups[key], a); !slices.Contains(order, key) {
			order = append(order, key)
		}
	}
	for _, key := range order {
		if group := groups[key]; group != nil {
			open := slices.ContainsFunc(sandboxes, func(s client.Sandbox) bool { return s.ID == group[0].Sandbox && reachesAnySite(s.Network) })
			requests = append(requests, newRequest(key, group, open))
		}
	}
	return requests
}

func siteOf(a client.Approval) string {
	host, _, _ := net.SplitHostPort(a.Subject)
	return cmp.Or(a.Site, host, a.Subject)
}

func newRequest(key string, group []client.Approval, anySite bool) Request {
	first := group[0]
	r := Request{Key: key, approvals: group, Choices: choices(group)}
	var wish, warning string
	asker := "Sandbox "
	says := "The agent's reason, which nobody has checked: "
	switch first.Kind {
	case client.ApprovalHost:
		wish = "wants to reach " + visible(siteOf(first))
		r.describeHosts()
	case client.ApprovalFolder:
		wish, warning = "asks for a folder", folderWarning
		r.Lines = []string{"It asks for: " + quote(first.Subject), "After a yes, you choose the folder. The sandbox gets a copy."}
	case client.ApprovalFiles:
		wish, r.Warning = r.describeOffer(first.Files)
	case client.ApprovalSecret:
		wish, warning = "wants to use the secret "+visible(first.Subject), secretWarning
		r.Lines = []string{"It could use it on that secret's own sites, but never see it."}
	case client.ApprovalTakeover:
		wish = "asks you to take over"
		r.Lines = []string{"The agent can neither act nor see until you hand back. Check which site is open before you type a password."}
		r.Choices = []Choice{{"Take over", true, client.ScopeOnce}, {"Not now", false, client.ScopeOnce}}
	case client.ApprovalSafety:
		wish, says = "needs your yes before its next step", "The warning, as the agent passed it on: "
		r.Lines = []string{"The AI company wants a person to confirm this. Look at the sandbox's screen first.", "It would: " + quote(first.Subject)}
		r.Status = "Waiting for your answer"
		r.Choices = []Choice{{"Go ahead", true, client.ScopeOnce}, {"Stop", false, client.ScopeOnce}}
	case client.ApprovalImage:
		asker, wish = "The agent ", "wants to download an image"
		r.Lines = []string{"It asks for: " + quote(first.Subject), "An image is what a new sandbox starts from. Its programs run only in that sandbox, but it may take much of your disk."}
		r.Choices = imageChoices(first.Scopes)
	default:
		wish = "asks for permission"
		r.Lines = []string{visible(first.Kind) + ": " + quote(first.Subject)}
	}
	r.Title = asker + oneLine(first.SandboxName) + " " + wish
	for _, a := range group {
		if line := says + quote(a.Reason); a.Reason != "" && !slices.Contains(r.Lines, line) {
			r.Lines = append(r.Lines, line)
		}
	}
	if anySite && warning != "" {
		r.Warning = warning
	}
	return r
}

func (r *Request) describeHosts() {
	r.Status = "Blocked until you allow it"
	for _, a := range r.approvals {
		line := a.Subject
		if host, port, err := net.SplitHostPort(a.Subject); err == nil {
			line = fmt.Sprintf("%s, port %s%s", host, port, portMeanings[port])
		}
		r.Lines = append(r.Lines, visible(line))
		if a.WaitingUntil != nil {
			r.Status = "Waiting for your answer"
		}
	}
	if site := r.approvals[0].Site; site != "" {
		r.Subdomains = "Answer for every part of this site"
	}
}

var portMeanings = map[string]string{"443": " (web)", "80": " (web, not encrypted)", "22": " (remote login)"}

// choices offers the scopes that would work for the whole group.
func choices(group []client.Approval) []Choice {
	all := []Choice{{"Allow once", true, client.ScopeOnce}, {"Allow for this sandbox", true, client.ScopeSandbox}, {"Always allow", true, client.ScopeAlways}}
	for _, a := range group {
		all = slices.DeleteFunc(all, func(c Choice) bool { return !slices.Contains(a.Scopes, c.Scope) })
	}
	return append(all, refuse)
}

// imageChoices leave out the scope of a sandbox, as there is none yet.
func imageChoices(scopes []string) []Choice {
	choices := []Choice{{"Allow once", true, client.ScopeOnce}}
	if slices.Contains(scopes, client.ScopeAlways) {
		choices = append(choices, Choice{"Always allow", true, client.ScopeAlways})
	}
	return append(choices, Choice{"No", false, client.ScopeOnce})
}

// sameAs reports whether the two look alike, and so take up the same room.
func (r Request) sameAs(other Request) bool {
	return r.Key == other.Key && r.Warning == other.Warning && slices.Equal(r.Lines, other.Lines) && slices.Equal(r.Choices, other.Choices)
}
