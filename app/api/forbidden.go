package api

import (
	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/sandbox"
)

// alertForbidden records that an agent tried what only the owner may do. The
// alert has the route's pattern, so none of the agent's own text is in it.
func (s *Server) alertForbidden(p *pass, refusal *fault.Error) {
	if p.caller == nil || p.caller.Owner {
		return
	}
	for _, concerned := range s.concernedBy(p) {
		concerned.Note(client.TimelineEvent{
			Kind: client.KindAlert, Alert: client.AlertForbiddenRequest, Actor: p.caller.Name, Viewer: p.ticket != nil, Reason: refusal.Detail,
			Summary: "Refused an agent's " + p.route,
		})
	}
}

// concernedBy is the request's sandbox, or else each one that its caller can use.
func (s *Server) concernedBy(p *pass) (list []*sandbox.Sandbox) {
	if p.sandbox != nil {
		return []*sandbox.Sandbox{p.sandbox}
	}
	for _, view := range s.Sandboxes.List(p.caller, nil).Sandboxes {
		if found, err := s.Sandboxes.Find(p.caller, view.ID); err == nil {
			list = append(list, found)
		}
	}
	return list
}
