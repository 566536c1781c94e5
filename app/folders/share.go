package folders

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/guestlink"
	"belljar/app/settings"
	"belljar/guest/wire"
)

// Guest is a running sandbox, as a copy needs it.
type Guest struct {
	*guestlink.Link
	// Durable says that its disk outlives a crash.
	Durable bool
	// Progress hears how far a copy is.
	Progress func(client.Progress)
}

// Share copies a folder into the guest, whole or not at all.
func (h *Holding) Share(ctx context.Context, guest Guest, folder client.Folder) (client.SharedFolder, error) {
	release, err := h.takeTurn(ctx)
	if err != nil {
		return client.SharedFolder{}, err
	}
	defer release()
	defer h.sending()()
	s, err := h.surveyNew(ctx, folder)
	if err != nil {
		return client.SharedFolder{}, err
	}
	defer s.host.close()
	parcels := make([]parcel, len(s.found))
	for i, f := range s.found {
		parcels[i].found = f
	}
	sent, err := h.send(ctx, guest, s, parcels, false)
	if err != nil {
		return client.SharedFolder{}, err
	}
	shared, err := h.addArea(s, sent)
	if err == nil {
		h.excuseLeftOut(ctx, guest, s)
	}
	return shared, err
}

func (h *Holding) addArea(s *survey, sent []parcel) (client.SharedFolder, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	a := newArea(s.report)
	a.record(s, sent)
	before := h.Areas
	h.Areas = slices.DeleteFunc(slices.Clone(before), func(other *area) bool { return other.Detached && other.Name == a.Name })
	h.Areas, h.AsOf = append(h.Areas, a), time.Now().UTC()
	if err := h.save(); err != nil {
		h.Areas = before
		return client.SharedFolder{}, err
	}
	h.noteCopy("Shared", a)
	return a.SharedFolder, nil
}

func (h *Holding) surveyNew(ctx context.Context, folder client.Folder) (*survey, error) {
	var others []client.Folder
	for _, shared := range h.Folders().Folders {
		others = append(others, shared.Folder)
	}
	if err := settings.Folders.Check(h.config(), "The number of folders", len(others)+1); err != nil {
		return nil, err
	}
	folder, err := h.admit(folder, others)
	if err != nil {
		return nil, err
	}
	return h.survey(ctx, folder)
}

func (h *Holding) noteCopy(verb string, a *area) {
	h.note(client.TimelineEvent{
		Kind: client.KindFile, Actor: actorOwner, Path: a.GuestPath, Bytes: a.Bytes,
		Summary: fmt.Sprintf("%s the folder %s: %s", verb, a.Name, count(a.Files, "file")),
	})
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// parcel is one thing to do in the guest's copy. With no info, it is a removal.
type parcel struct {
	found
	// stamp is the one that is expected there, and afterwards the new one.
	stamp wire.Stamp
	item  item
}

// send returns the parcels that went, in order.
func (h *Holding) send(ctx context.Context, guest Guest, s *survey, parcels []parcel, update bool) ([]parcel, error) {
	out := &sender{survey: s, guest: guest}
	for _, p := range parcels {
		out.total += p.cost()
	}
	if err := h.checkSpace(ctx, guest, s.report.Name, out.total, len(parcels)); err != nil {
		return nil, err
	}
	req := wire.Unpack{Name: s.report.Name, ReadOnly: s.report.ReadOnly, Update: update, Durable: guest.Durable}
	stamps, err := guest.Unpack(ctx, req, func(put func(wire.Entry, io.Reader) error) error {
		out.put = put
		for _, p := range parcels {
			if err := out.send(p); err != nil {
				return err
			}
		}
		return nil
	})
	for i, stamp := range stamps {
		out.sent[i].stamp = stamp
	}
	return out.sent, err
}

func (p parcel) cost() int64 {
	if p.info == nil {
		return 0
	}
	return onDisk(p.info.Size())
}

func (h *Holding) checkSpace(ctx context.Context, guest Guest, name string, bytes int64, files int) error {
	space, err := guest.FolderSpace(ctx)
	if err != nil {
		return err
	}
	switch free := h.freeOnHost(); {
	case bytes > space.Bytes || int64(files) > space.Files:
		return fault.New(fault.NoCapacity, "%s needs %d MiB for %s, and the sandbox has room for %d MiB or %d files.",
			name, bytes>>20+1, count(files, "file"), space.Bytes>>20, space.Files).WithHint("Give it a larger disk_gb, or leave some out with hide.")
	case bytes > free: // The guest's disk is a file that grows.
		return fault.New(fault.NoCapacity, "%s needs %d MiB, and this computer's disk can spare %d MiB.", name, bytes>>20+1, free>>20).
			WithHint("Free some space on the volume that holds Belljar's home folder, or leave some out with hide.")
	}
	return nil
}

type sender struct {
	*survey
	guest Guest
	put   func(wire.Entry, io.Reader) error
	sent  []parcel

	done, total int64
	percent     int // one more than was last reported
}

func (s *sender) advance(bytes int64) {
	s.done += bytes
	if percent := int(min(100*s.done/max(s.total, 1), 99)); percent >= s.percent {
		s.percent = percent + 1
		s.guest.Progress(client.Progress{Step: "Copying " + s.report.Name, Percent: percent})
	}
}

func (s *sender) send(p parcel) error {
	switch {
	case p.info == nil:
	case p.info.IsDir():
		p.item = item{Kind: kindDir}
		s.advance(p.cost())
	default:
		return s.sendContent(p)
	}
	s.sent = append(s.sent, p)
	return s.put(wire.Entry{Kind: wireKinds[p.item.Kind], Path: p.path, Stamp: p.stamp}, nil)
}

func (s *sender) sendContent(p parcel) error {
	s.advance(p.cost() - p.info.Size())
	src, err := s.host.open(p.path, p.info)
	if errors.Is(err, errKeyFile) {
		s.hide(p.path)
		return nil
	}
	if err != nil {
		s.skip(p.path, "It cannot be read: "+cause(err)+".")
		return nil
	}
	defer func() { _ = src.close() }()
	content, sum := &padded{in: src, advance: s.advance}, newDigest()
	e := wire.Entry{Kind: wireKinds[src.item.Kind], Path: p.path, Exec: src.item.Exec, Size: src.item.Size, Stamp: p.stamp, UnixNano: p.info.ModTime().UnixNano()}
	if err := s.put(e, io.TeeReader(content, sum)); err != nil {
		return err
	}
	p.item = src.with(sum.item(src.item.Kind))
	if s.sent = append(s.sent, p); content.err == nil {
		return nil
	}
	s.skip(p.path, "It changed or failed while it was read.")
	if p.stamp != wire.StampUnknown { // In a refresh, what is there now may be the guest's own.
		return nil
	}
	return s.send(parcel{found: found{path: p.path}, stamp: wire.StampAny})
}

// padded never ends, since the guest has been told how many bytes will come.
type padded struct {
	in      io.Reader
	err     error
	advance func(int64)
}

func (r *padded) Read(p []byte) (n int, _ error) {
	if r.err == nil {
		n, r.err = io.ReadFull(r.in, p)
	}
	clear(p[n:])
	r.advance(int64(len(p)))
	return len(p), nil
}
