package guestlink

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	"belljar/guest/wire"
)

// BuildOpen makes a builder's tree anew, with more disks on top of its image.
func (l *Link) BuildOpen(ctx context.Context, disks []string) error {
	return l.do(ctx, wire.OpBuildOpen, wire.BuildOpen{Disks: disks}, nil, shortAnswer)
}

// BuildExec is Exec in a builder's tree.
func (l *Link) BuildExec(ctx context.Context, req wire.Exec, stdout, stderr io.Writer) (wire.Exit, error) {
	return l.execute(ctx, wire.OpBuildExec, req, func() {}, stdout, stderr)
}

// BuildPut unpacks a tar stream in a builder's tree.
func (l *Link) BuildPut(ctx context.Context, req wire.BuildPut, archive io.Reader) error {
	return l.send(ctx, wire.OpBuildPut, req, archive, nil)
}

// BuildRead returns files of a builder's tree, by path.
func (l *Link) BuildRead(ctx context.Context, req wire.BuildRead) (files map[string][]byte, err error) {
	err = l.do(ctx, wire.OpBuildRead, req, &files, req.MaxFiles*(int(req.MaxBytes)*4/3+entryBytes))
	return files, err
}

// BuildCommit copies the changes of a builder's tree as a tar stream.
func (l *Link) BuildCommit(ctx context.Context, changes, complaint io.Writer) (wire.Exit, error) {
	return l.execute(ctx, wire.OpBuildCommit, wire.Exec{}, func() {}, changes, complaint)
}

// Overlay replaces any file with all that r holds, or leaves it as it was.
func (l *Link) Overlay(ctx context.Context, req wire.Overlay, r io.Reader) (wire.Overlaid, error) {
	var done wire.Overlaid
	sent := sha256.New()
	if err := l.send(ctx, wire.OpOverlay, req, io.TeeReader(r, sent), &done); err != nil {
		return done, err
	}
	if string(done.After) != string(sent.Sum(nil)) || len(done.Before) != 0 && len(done.Before) != sha256.Size {
		return wire.Overlaid{}, l.Violated(fmt.Errorf("%w: a wrong hash of a file", wire.ErrProtocol))
	}
	return done, nil
}
