package sandbox

import (
	"context"

	"belljar/app/client"
	"belljar/app/profiles"
	"belljar/app/rules"
	"belljar/app/settings"
	"belljar/app/tokens"
)

// grantsFor works out what an order's sandbox may reach: its profile's grants,
// but for those that the owner gave in the request.
func (m *Manager) grantsFor(ctx context.Context, order Order, config *settings.Config) (Grants, error) {
	req := order.Request
	if field := ownersField(req); field != "" && !order.Caller.Owner {
		return Grants{}, tokens.OwnerOnly("the field " + field).
			WithHint("Leave it out. Once the sandbox exists, POST /v1/sandboxes/{ref}/approvals asks the owner for more.")
	}
	if order.origin != nil && req.Profile != "" && !order.Caller.Owner {
		return Grants{}, tokens.OwnerOnly("the field profile together with from").WithHint("Leave it out: a copy gets its source's grants.")
	}
	if order.origin != nil && !order.origin.Imported {
		return m.inherit(ctx, order, config)
	}
	p, err := profiles.Choose(config, order.Caller, req.Profile)
	if err != nil {
		return Grants{}, err
	}
	basis := basisOf(p)
	if req.Network != nil {
		p.Network = *req.Network
	}
	if req.Secrets != nil {
		p.Secrets = req.Secrets
	}
	if req.Folders != nil {
		p.Folders = req.Folders
	}
	set, err := rules.Compile(p.Network)
	if err != nil {
		return Grants{}, err
	}
	grants := Grants{Profile: p.Name, Network: set.Network(), Secrets: profiles.SecretNames(p.Secrets), Folders: p.Folders, Record: req.Record}.clone()
	grants.Browser.Wanted = p.Remember
	grants.Basis = basis
	err = m.admitGrants(ctx, &grants)
	return grants, err
}

// ownersField names a field of the request that only the owner may set, if it has one.
func ownersField(req client.CreateRequest) string {
	switch {
	case req.Network != nil:
		return "network"
	case req.Secrets != nil:
		return "secrets"
	case req.Folders != nil:
		return "folders"
	case len(req.Layers) > 0:
		return "layers"
	case req.Record:
		return "record"
	case asksForRoot(req):
		return "root"
	}
	return ""
}

// ViewFor is a view of a sandbox as the caller may read it.
func ViewFor(caller *tokens.Caller, view client.Sandbox) client.Sandbox {
	view.Folders = profiles.FoldersFor(caller, view.Folders)
	return view
}
