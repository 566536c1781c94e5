package folders

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/filenames"
	"belljar/app/guestlink"
	"belljar/app/sandbox"
	"belljar/app/settings"
	"belljar/guest/wire"
)

// DescribeOffer says how files of a guest would be saved, for the owner to decide.
func DescribeOffer(ctx context.Context, guest *guestlink.Link, paths []string, config *settings.Config) ([]client.OfferedFile, error) {
	room := int64(settings.DeliveryMB.In(config)) << 20
	var files []client.OfferedFile
	for _, p := range paths {
		info, err := guest.Stat(ctx, p)
		switch {
		case err != nil:
			return nil, err
		case info.Type != "file" || info.Size < 0:
			return nil, fault.New(fault.Invalid, "%.300q is not a file.", p).WithHint("Pack a folder into one file first, with `python3 -m zipfile -c`.")
		case info.Size > room:
			return nil, settings.DeliveryMB.Exceeded(config, "The files' size in MiB")
		}
		room -= info.Size
		file := client.OfferedFile{Path: p, Name: offeredName(p), Size: info.Size}
		if what := filenames.Protected(file.Name); what != "" {
			file.Warning = "It is " + what + "."
		}
		files = append(files, file)
	}
	return files, nil
}

// offeredName is never a hidden one, which its owner would not find and a shell might.
func offeredName(guestPath string) string {
	name := filenames.Repair(path.Base(guestPath))
	if strings.HasPrefix(filenames.Key(name), ".") {
		return filenames.Repair("_" + name)
	}
	return name
}

// Deliver saves offered files in the folder that the owner chose: all, or none.
func (o Options) Deliver(ctx context.Context, s *sandbox.Sandbox, files []client.OfferedFile, to string) error {
	use, err := s.Use(ctx)
	if err != nil {
		return err
	}
	defer use.Close()
	if err := o.deliver(use.Context(), use.Machine.Guest(), files, to); err != nil {
		return use.Explain(err)
	}
	for _, f := range files {
		s.Note(client.TimelineEvent{Kind: client.KindFile, Actor: actorOwner, Path: f.Path, Bytes: f.Size, Summary: "Saved " + f.Name + " on this computer"})
	}
	return nil
}

func (o Options) deliver(ctx context.Context, guest *guestlink.Link, files []client.OfferedFile, to string) error {
	host, err := o.openDestination(to)
	if err != nil {
		return err
	}
	defer host.close()
	var saved []string
	for _, f := range files {
		_, err := host.claim("", f.Name, func(name string) error {
			out, err := host.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
			if err != nil {
				return err
			}
			saved = append(saved, name)
			return cmp.Or(copyOffered(ctx, guest, f, out), out.Close())
		})
		if err == nil {
			continue
		}
		for _, name := range saved {
			_ = host.root.Remove(name) // The first failure is the one to report.
		}
		if f, ok := errors.AsType[*fault.Error](err); ok {
			return fault.New(fault.Conflict, "Nothing was saved. %s", f.Detail).WithHint("Say no, and have the agent offer the files again.")
		}
		return fault.New(fault.Invalid, "Nothing was saved in %s: %s.", host.path, cause(err)).WithHint("Pick another folder.").WithCause(err)
	}
	return nil
}

// copyOffered takes exactly the size that the owner was shown.
func copyOffered(ctx context.Context, guest *guestlink.Link, f client.OfferedFile, out io.Writer) error {
	info, content, err := guest.ReadFile(ctx, wire.Read{Path: f.Path, Length: -1})
	if err != nil {
		return err
	}
	defer content.Close()
	if info.Size != f.Size {
		return fault.New(fault.Conflict, "The size of %q has changed since it was offered.", f.Name)
	}
	_, err = io.CopyN(out, content, f.Size)
	return err
}
