package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/tokens"
	"belljar/app/viewerlinks"
)

var viewerTags = []string{"Viewer"}

func (s *Server) registerViewerLinks() {
	s.redeem = s.redeemTicket
	register(s, anyToken.orDeleted(), huma.Operation{
		OperationID: "create-viewer-link", Method: http.MethodPost, Path: sandboxPath + "/viewer-links", Tags: viewerTags,
		DefaultStatus: http.StatusCreated,
		Summary:       "Make a link that opens the viewer",
		Description: "It works while the sandbox is still starting. The URL is shown this once; only its ticket's hash is stored. " +
			"With owner and a deleted sandbox's ID, the link shows that sandbox's timeline.",
	}, s.createViewerLink)
	register(s, anyToken.orDeleted(), huma.Operation{
		OperationID: "revoke-viewer-link", Method: http.MethodDelete, Path: sandboxPath + "/viewer-links/{id}", Tags: viewerTags,
		Summary:     "Revoke a viewer link",
		Description: "Viewers that are open on it close at once. An agent token can revoke only its own links.",
	}, s.revokeViewerLink)
	register(s, anyToken.orTicket(GrantView).statusOnly().orDeleted(), huma.Operation{
		OperationID: "open-viewer-session", Method: http.MethodPost, Path: sandboxPath + "/viewer/sessions", Tags: viewerTags,
		Summary:     "Trade a link's ticket for one viewer's key",
		Description: "The bearer token is the ticket. Given a key instead, it answers with that key.",
	}, s.openViewerSession)
}

type viewerLinkInput struct {
	sandboxRef
	Body client.ViewerLinkRequest
}

func (s *Server) createViewerLink(ctx context.Context, in *viewerLinkInput) (*body[client.ViewerLink], error) {
	create := s.ViewerLinks.Create
	if box := sandboxOf(ctx); box == nil {
		if _, err := s.pastOf(ctx); err != nil {
			return nil, err
		}
		create = s.ViewerLinks.CreatePast
	} else if box.Context().Err() != nil {
		return nil, context.Cause(box.Context())
	}
	link, secret, err := create(sandboxIDOf(ctx), callerOf(ctx), in.Body, s.config())
	if err != nil {
		return nil, err
	}
	s.Log.Info("viewer link made", "sandbox", link.SandboxID, "link", link.ID, "by", callerOf(ctx).Name)
	url := s.URL() + viewerPath + link.SandboxID + "#ticket=" + secret
	return &body[client.ViewerLink]{client.ViewerLink{ID: link.ID, URL: url, ExpiresAt: link.ExpiresAt}}, nil
}

type viewerLinkRef struct {
	sandboxRef
	ID string `path:"id"`
}

func (s *Server) revokeViewerLink(ctx context.Context, in *viewerLinkRef) (*struct{}, error) {
	if err := s.ViewerLinks.Revoke(sandboxIDOf(ctx), in.ID, callerOf(ctx)); err != nil {
		return nil, err
	}
	s.Log.Info("viewer link revoked", "sandbox", sandboxIDOf(ctx), "link", in.ID)
	return nil, nil
}

func (s *Server) openViewerSession(ctx context.Context, _ *sandboxRef) (*body[client.ViewerSession], error) {
	link := linkOf(ctx)
	if link == nil {
		return nil, fault.New(fault.Invalid, "This route takes a viewer link's ticket, not a token.").
			WithHint("POST S/viewer-links makes a link; its ticket follows #ticket= in the URL.")
	}
	if sandboxOf(ctx) == nil {
		if _, err := s.pastOf(ctx); err != nil {
			return nil, err
		}
	}
	key, err := link.Key(s.config())
	if err != nil {
		return nil, err
	}
	return &body[client.ViewerSession]{client.ViewerSession{Key: key, Grants: link.Grants}}, nil
}

// linkOf is nil unless the request came with a viewer's ticket or key.
func linkOf(ctx context.Context) *viewerlinks.Pass {
	if t := ticketOf(ctx); t != nil {
		return t.link
	}
	return nil
}

func (s *Server) redeemTicket(secret string) (*ticket, error) {
	if !viewerlinks.IsSecret(secret) {
		return nil, nil
	}
	link, err := s.ViewerLinks.Admit(secret)
	if err != nil {
		return nil, err
	}
	makers := append(s.Tokens.Agents(), s.Tokens.Owner())
	maker := slices.IndexFunc(makers, func(c *tokens.Caller) bool { return c.ID == link.MakerID })
	if maker < 0 {
		link.Close()
		return nil, errMakerGone
	}
	return &ticket{sandboxID: link.SandboxID, maker: makers[maker], grants: grantsOf(link.Grants), life: link.Context(), link: link}, nil
}

var errMakerGone = fault.New(fault.Unauthorized, "This link no longer works. Whoever made it has lost access to the sandbox.").
	WithHint("Ask for a new link.")

func grantsOf(given client.ViewerGrants) []Grant {
	grants := []Grant{GrantView}
	for grant, isGiven := range map[Grant]bool{
		GrantDrive: !given.ViewOnly, GrantClipboard: given.Clipboard, GrantFiles: given.Files, GrantTerminal: given.Terminal, GrantOwner: given.Owner,
	} {
		if isGiven {
			grants = append(grants, grant)
		}
	}
	return grants
}
