package apt

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"pault.ag/go/debian/control"
	"pault.ag/go/debian/deb"
	"pault.ag/go/debian/version"

	"belljar/app/download"
	"belljar/app/fault"
)

const (
	maxReleaseBytes = 10 << 20
	maxFileBytes    = 512 << 20
)

// Archive is all that an image's sources offer for one processor.
type Archive struct {
	// Root holds the image's /etc/apt and its keys.
	Root   fs.FS
	Arch   string
	Client *http.Client
	// Stall is how long a server may be silent.
	Stall time.Duration
}

// Package is one version of a package.
type Package struct {
	Name    string
	Version version.Version
	// Depends is the field of that name.
	Depends string

	file file
}

// Newest returns the newest version of each package whose name starts with prefix.
// One source that cannot be checked fails it, since that may be the one with a fix.
func (a Archive) Newest(ctx context.Context, prefix string) (map[string]Package, error) {
	sources, err := Sources(a.Root)
	if err != nil {
		return nil, err
	}
	newest := map[string]Package{}
	keep := func(p Package) {
		if old, ok := newest[p.Name]; strings.HasPrefix(p.Name, prefix) && (!ok || version.Compare(p.Version, old.Version) > 0) {
			newest[p.Name] = p
		}
	}
	for _, s := range sources {
		if err := a.list(ctx, s, keep); err != nil {
			return nil, err
		}
	}
	return newest, nil
}

func (a Archive) list(ctx context.Context, s Source, each func(Package)) error {
	url := s.at("dists", s.Suite, "InRelease")
	keys, err := s.keys(a.Root)
	if err != nil {
		return untrusted(url, fmt.Errorf("the image's key for it cannot be read (%w)", err))
	}
	inRelease, err := a.read(ctx, url, maxReleaseBytes, nil)
	if err != nil {
		return err
	}
	indexes, err := s.indexes(inRelease, keys, a.Arch, time.Now())
	if err != nil {
		return untrusted(url, err)
	}
	for _, index := range indexes {
		packed, err := a.get(ctx, index, nil)
		if err != nil {
			return err
		}
		if err := s.readIndex(packed, path.Ext(index.url), each); err != nil {
			return untrusted(index.url, err)
		}
	}
	return nil
}

func (s Source) readIndex(packed []byte, extension string, each func(Package)) error {
	text, err := deb.DecompressorFor(extension)(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	defer func() { _ = text.Close() }()
	reader, err := control.NewParagraphReader(text, nil)
	for err == nil {
		var entry *control.Paragraph
		if entry, err = reader.Next(); err != nil {
			break
		}
		field := entry.Values
		v, versionErr := version.Parse(field["Version"])
		size, sizeErr := strconv.ParseInt(field["Size"], 10, 64)
		if versionErr == nil && sizeErr == nil {
			each(Package{field["Package"], v, field["Depends"], file{s.at(field["Filename"]), field["SHA256"], size}})
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Download returns the package's file, and reports the part of it that has come.
func (a Archive) Download(ctx context.Context, p Package, progress func(float64)) ([]byte, error) {
	return a.get(ctx, p.file, progress)
}

func (a Archive) get(ctx context.Context, f file, progress func(float64)) ([]byte, error) {
	if f.size > maxFileBytes {
		return nil, untrusted(f.url, errors.New("it is too large"))
	}
	data, err := a.read(ctx, f.url, f.size, progress)
	if err == nil && fmt.Sprintf("%x", sha256.Sum256(data)) != f.sha256 {
		return nil, untrusted(f.url, errors.New("it is not the file that was signed"))
	}
	return data, err
}

// read returns at most the first limit bytes.
func (a Archive) read(ctx context.Context, url string, limit int64, progress func(float64)) ([]byte, error) {
	body := download.Source{Client: a.Client, URL: url, Stall: a.Stall}.Open(ctx)
	defer func() { _ = body.Close() }()
	var data bytes.Buffer
	for int64(data.Len()) < limit {
		if _, err := io.CopyN(&data, body, min(1<<20, limit-int64(data.Len()))); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if progress != nil {
			progress(float64(data.Len()) / float64(limit))
		}
	}
	return data.Bytes(), nil
}

func untrusted(url string, why error) error {
	withoutPassword := url[strings.LastIndex(url, "@")+1:]
	return fault.New(fault.Unavailable, "Belljar did not use %s, because %v.", withoutPassword, why).
		WithHint("Check this computer's date, and try again later or on another network.")
}
