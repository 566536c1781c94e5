package api

import (
	"context"
	"fmt"
	"io"
	"math"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/guestlink"
	"belljar/app/sandbox"
	"belljar/app/settings"
	"belljar/guest/wire"
)

type getFileInput struct {
	Ref     string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	Path    string `query:"path" required:"true" doc:"~ is the desktop user's home, where a relative path starts too."`
	Range   string `header:"Range" doc:"One range of bytes."`
	IfRange string `header:"If-Range" doc:"An ETag. If the file has changed since, all of it is sent."`
}

// getFile does without http.ServeContent, which needs a file that can seek and
// whose size cannot change between a look and a read.
func (s *Server) getFile(_ context.Context, in *getFileInput) (*huma.StreamResponse, error) {
	config := s.config()
	if err := checkGuestPath(in.Path, config); err != nil {
		return nil, err
	}
	return s.streamFromGuest(func(w http.ResponseWriter, r *http.Request, use *sandbox.Use) error {
		witness := s.witness(r.Context())
		d, err := openDownload(r.Context(), use.Machine.Guest(), in)
		if err == nil {
			defer func() { _ = d.content.Close() }()
			err = d.send(w, r, config)
		}
		if r.Method != http.MethodHead {
			witness.File("Read", "read", in.Path, d.sent, use.Explain(err))
		}
		return err
	}), nil
}

// download is an open file, or a part of one.
type download struct {
	read    wire.Read
	partial bool
	info    wire.FileInfo
	content io.ReadCloser
	sent    int64
}

func openDownload(ctx context.Context, guest *guestlink.Link, in *getFileInput) (d download, err error) {
	d.read.Path = in.Path
	d.read.Offset, d.read.Length, d.partial = parseRange(in.Range)
	if d.read.Offset < 0 {
		if d.info, err = guest.Stat(ctx, in.Path); err != nil {
			return d, err
		}
		d.read.Offset = max(max(d.info.Size, 0)+d.read.Offset, 0)
	}
	if d.info, d.content, err = guest.ReadFile(ctx, d.read); err != nil {
		return d, err
	}
	if d.partial && in.IfRange != "" && in.IfRange != d.etag() {
		_ = d.content.Close()
		return openDownload(ctx, guest, &getFileInput{Path: in.Path})
	}
	// An empty file has no range, but "from the start" is a fair request.
	d.partial = d.partial && (d.info.Size > 0 || d.read.Offset > 0)
	return d, nil
}

func (d *download) etag() string { return fmt.Sprintf(`"%x-%x"`, d.info.UnixNano, d.info.Size) }

func (d *download) send(w http.ResponseWriter, r *http.Request, config *settings.Config) (err error) {
	header, length, status := w.Header(), d.read.Span(d.info.Size), http.StatusOK
	switch {
	case length > maxFileBytes(config):
		return fileTooLarge(config)
	case d.partial && length == 0:
		header.Set("Content-Range", fmt.Sprintf("bytes */%d", d.info.Size))
		writeProblem(w, newProblem(http.StatusRequestedRangeNotSatisfiable, invalidf("The range starts past the end of the file, which has %d bytes.", d.info.Size)))
		return nil
	case d.partial:
		status = http.StatusPartialContent
		header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", d.read.Offset, d.read.Offset+length-1, d.info.Size))
	}
	// Whatever the file holds, a browser may only save it.
	header.Set("Content-Type", bytesType)
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(d.read.Path)}))
	header.Set("Content-Length", strconv.FormatInt(length, 10))
	header.Set("Accept-Ranges", "bytes")
	header.Set("ETag", d.etag())
	header.Set("Last-Modified", time.Unix(0, d.info.UnixNano).UTC().Format(http.TimeFormat))
	w.WriteHeader(status)
	if r.Method == http.MethodHead {
		return nil
	}
	d.sent, err = io.Copy(w, d.content)
	return err
}

// parseRange reads one range of bytes. A negative offset counts from the end,
// and a negative length is the rest. Any other header, one with several ranges
// too, means the whole file, as RFC 9110 allows.
func parseRange(header string) (offset, length int64, ok bool) {
	spec, inBytes := strings.CutPrefix(foldWord(header), "bytes=")
	from, to, hasDash := strings.Cut(strings.TrimSpace(spec), "-")
	first, firstErr := strconv.ParseUint(from, 10, 63)
	last, lastErr := strconv.ParseUint(to, 10, 63)
	switch {
	case !inBytes || !hasDash:
	case firstErr == nil && (to == "" || lastErr == nil && last == math.MaxInt64):
		return int64(first), -1, true
	case firstErr == nil && lastErr == nil && first <= last:
		return int64(first), int64(last-first) + 1, true
	case from == "" && lastErr == nil:
		return -int64(last), int64(last), true
	}
	return 0, -1, false
}
