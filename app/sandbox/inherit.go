package sandbox

import (
	"context"
	"maps"
	"slices"

	"belljar/app/client"
	"belljar/app/profiles"
	"belljar/app/rules"
	"belljar/app/settings"
)

// inherit works out a fork's grants: its source's as they are now, but for those
// that the owner gave in the request.
func (m *Manager) inherit(ctx context.Context, order Order, config *settings.Config) (Grants, error) {
	req, src := order.Request, order.origin.source(m)
	if err := src.lends(order.origin.Record, order.Caller); err != nil {
		return Grants{}, err
	}
	grants := src.Grants.clone()
	if grants.Browser = (Browser{}); src.listed == nil {
		grants = grants.outlived(config)
	}
	if !order.Caller.Owner { // Only the owner has the host's files sent in.
		grants.Folders = slices.DeleteFunc(grants.Folders, order.origin.Lacks)
	}
	if req.Profile != "" {
		p, err := profiles.Choose(config, order.Caller, req.Profile)
		if err != nil {
			return Grants{}, err
		}
		grants = Grants{Profile: p.Name, Basis: basisOf(p), Placeholders: grants.Placeholders}
		req = filledFrom(p, req)
	}
	if grants.Record = grants.Record || req.Record; req.Network != nil {
		grants.Network = *req.Network
	}
	set, err := rules.Compile(grants.Network)
	if err != nil {
		return Grants{}, err
	}
	grants.Network = set.Network()

	// Only what is given anew is admitted: that would also grant a secret which was
	// deleted, and whose name has been used again.
	given := Grants{Secrets: profiles.SecretNames(req.Secrets), Folders: req.Folders, Placeholders: grants.Placeholders}.clone()
	given.keepSecrets(given.Secrets)
	if err := m.admitGrants(ctx, &given); err != nil {
		return Grants{}, err
	}
	if req.Secrets != nil {
		grants.Secrets, grants.Placeholders = given.Secrets, given.Placeholders
	}
	if req.Folders != nil {
		grants.Folders = given.Folders
	}
	return grants, nil
}

// filledFrom gives a request the profile's grants where it has none of its own.
func filledFrom(p client.Profile, req client.CreateRequest) client.CreateRequest {
	if req.Network == nil {
		req.Network = &p.Network
	}
	if req.Secrets == nil {
		req.Secrets = append([]string{}, p.Secrets...)
	}
	if req.Folders == nil {
		req.Folders = append([]client.Folder{}, p.Folders...)
	}
	return req
}

// basisOf changes whenever what a profile grants does.
func basisOf(p client.Profile) string {
	return digest([]any{p.Network, p.Secrets, p.Folders, p.Agents})[:16]
}

func (g *Grants) keepSecrets(names []string) {
	g.Secrets = common(g.Secrets, names)
	maps.DeleteFunc(g.Placeholders, func(name string, _ Placeholder) bool { return !slices.Contains(names, name) })
}

// outlived is what is left of a deleted sandbox's grants, which it may change. The
// owner can no longer revoke one there, so once the profile has changed only what
// that also grants is kept.
func (g Grants) outlived(config *settings.Config) Grants {
	p, found := config.Profile(g.Profile)
	if found && basisOf(p) == g.Basis {
		return g
	}
	set, err := rules.Compile(p.Network)
	if !found || err != nil {
		return Grants{Profile: client.ProfileOffline, Record: g.Record}
	}
	g.Network = narrowest(g.Network, set.Network())
	g.keepSecrets(profiles.SecretNames(p.Secrets))
	g.Folders = slices.DeleteFunc(g.Folders, func(f client.Folder) bool {
		return !slices.ContainsFunc(p.Folders, func(now client.Folder) bool {
			return now.Path == f.Path && (f.ReadOnly || !now.ReadOnly) && len(common(now.Hide, f.Hide)) == len(now.Hide)
		})
	})
	return g
}

// narrowest allows nothing that either of two tidied networks denies.
func narrowest(a, b client.Network) client.Network {
	strictFirst := []string{client.NetworkDeny, client.NetworkAsk, client.NetworkAllow}
	n := client.Network{
		Default: strictFirst[max(min(slices.Index(strictFirst, a.Default), slices.Index(strictFirst, b.Default)), 0)],
		Allow:   common(a.Allow, b.Allow), HostPorts: common(a.HostPorts, b.HostPorts), Hosts: maps.Clone(a.Hosts),
		Deny: slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Deny, b.Deny)))),
	}
	maps.DeleteFunc(n.Hosts, func(name, address string) bool { return b.Hosts[name] != address })
	return n
}

func common[T comparable](a, b []T) []T {
	return slices.DeleteFunc(slices.Clone(a), func(item T) bool { return !slices.Contains(b, item) })
}
