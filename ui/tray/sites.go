package tray

import (
	"slices"
	"strings"

	"belljar/app/client"
)

var (
	otherSites      = []string{client.NetworkAsk, client.NetworkDeny, client.NetworkAllow}
	otherSitesWords = []string{"Ask me each time", "Block them", "Allow them all (least safe)"}
)

// siteFields edit what a profile or a sandbox may reach.
type siteFields struct {
	before             client.Network
	allow, deny, other *Field
}

func newSiteFields(n client.Network) siteFields {
	chosen := slices.Index(otherSites, n.Default)
	if chosen < 0 {
		chosen = slices.Index(otherSites, client.NetworkDeny)
	}
	return siteFields{
		before: n,
		allow:  &Field{Kind: LinesField, Label: "Allowed sites", Example: "One on each line, such as example.com\n*.example.com covers www.example.com and the like", Text: strings.Join(n.Allow, "\n")},
		deny:   &Field{Kind: LinesField, Label: "Blocked sites", Example: "These are blocked even if allowed above", Text: strings.Join(n.Deny, "\n")},
		other:  &Field{Kind: OneOfField, Label: "Other sites", Options: otherSitesWords, Picked: []string{otherSitesWords[chosen]}},
	}
}

func (f siteFields) all() []*Field { return []*Field{f.allow, f.deny, f.other} }

// applyTo makes the person's edits in the rules as they are now, which an answer
// to a request may have changed while the form was open.
func (f siteFields) applyTo(now client.Network) client.Network {
	now.Allow, now.Deny = withEdits(now.Allow, f.before.Allow, f.allow.lines()), withEdits(now.Deny, f.before.Deny, f.deny.lines())
	now.Default = otherSites[slices.IndexFunc(otherSitesWords, f.other.picked)]
	return now
}

func withEdits(now, before, after []string) (list []string) {
	for _, rule := range slices.Concat(after, now) {
		removed := slices.Contains(before, rule) && (!slices.Contains(after, rule) || !slices.Contains(now, rule))
		if !removed && !slices.Contains(list, rule) {
			list = append(list, rule)
		}
	}
	return list
}

// describeReach is a few words that follow a name.
func describeReach(n client.Network) string {
	switch allowed := count(len(n.Allow), "site", "sites"); {
	case reachesAnySite(n):
		return "may reach any public website"
	case n.Default == client.NetworkAsk && len(n.Allow) > 0:
		return "may reach " + allowed + ", and asks you about others"
	case n.Default == client.NetworkAsk:
		return "asks you before each new site"
	case len(n.Allow) > 0:
		return "may reach only " + allowed
	}
	return "no internet"
}

func describeSites(n client.Network) string {
	lines := []string{sentence(describeReach(n)) + "."}
	if len(n.Allow) > 0 {
		lines = append(lines, "Allowed: "+some(n.Allow))
	}
	if len(n.Deny) > 0 {
		lines = append(lines, "Blocked: "+some(n.Deny))
	}
	return strings.Join(lines, "\n")
}
