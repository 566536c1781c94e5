//go:build unix

package vzmac

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"belljar/hypervisor"
	"belljar/vzmac/protocol"
)

// LatestRestoreImage asks Apple which restore image suits this Mac.
func (b *Backend) LatestRestoreImage(ctx context.Context) (string, error) {
	reply, err := b.once(ctx, protocol.Request{Op: protocol.OpLatest}, nil)
	return reply.URL, err
}

// InspectRestoreImage reads an IPSW.
func (b *Backend) InspectRestoreImage(ctx context.Context, ipsw string) (hypervisor.RestoreImage, error) {
	ipsw, err := realPath(ipsw)
	if err != nil {
		return hypervisor.RestoreImage{}, err
	}
	reply, err := b.once(ctx, protocol.Request{Op: protocol.OpInspect, Path: ipsw}, nil)
	return reply.Image, err
}

// InstallMac runs Apple's installer.
func (b *Backend) InstallMac(ctx context.Context, install hypervisor.MacInstall, progress func(float64)) (err error) {
	if install.IPSW, err = realPath(install.IPSW); err != nil {
		return err
	}
	// The installer overwrites what it finds.
	if found, err := os.ReadDir(install.Bundle); err != nil {
		return err
	} else if len(found) > 0 {
		return fmt.Errorf("%s is not empty: %w", install.Bundle, os.ErrExist)
	}
	leave, err := b.admitMac()
	if err != nil {
		return explain(err)
	}
	defer leave()
	_, err = b.once(ctx, protocol.Request{Op: protocol.OpInstall, Install: &install}, progress)
	return err
}

// realPath is a restore image's path as the installer takes it: with no link in it.
func realPath(ipsw string) (string, error) {
	path, err := filepath.Abs(ipsw)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return "", &hypervisor.Failure{Detail: "The macOS restore image cannot be found.", Hint: "Check its path, or let Belljar download one.", Cause: err}
	}
	return path, nil
}

// once makes one call of a helper of its own, which has ended when it returns.
func (b *Backend) once(ctx context.Context, request protocol.Request, progress func(float64)) (protocol.Reply, error) {
	facts := b.host.Facts(ctx)
	if err := facts.runsMacs(); err != nil {
		return protocol.Reply{}, err
	}
	p, err := launch(facts, io.Discard)
	if err != nil {
		return protocol.Reply{}, explain(err)
	}
	defer p.end()
	reply, err := p.call(ctx, request, progress)
	return reply, explain(err)
}
