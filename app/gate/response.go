package gate

import (
	"bufio"
	"encoding/binary"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

const (
	maxEncodings = 2
	// zstdWindow is the most that RFC 9659 lets HTTP use.
	zstdWindow = 8 << 20
)

var decoders = map[string]func(*bufio.Reader) (io.Reader, error){
	"gzip":    func(r *bufio.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	"x-gzip":  func(r *bufio.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	"deflate": inflate,
	"br":      func(r *bufio.Reader) (io.Reader, error) { return brotli.NewReader(r), nil },
	"zstd": func(r *bufio.Reader) (io.Reader, error) {
		// With no concurrency it starts no goroutine, and needs no closing.
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdWindow))
	},
}

// inflate also reads the bare stream that some servers send, as browsers do.
func inflate(r *bufio.Reader) (io.Reader, error) {
	const zlibMethod, zlibCheck = 8, 31
	if head, _ := r.Peek(2); len(head) == 2 && head[0]&0x0f == zlibMethod && binary.BigEndian.Uint16(head)%zlibCheck == 0 {
		return zlib.NewReader(r)
	}
	return flate.NewReader(r), nil
}

var errUnscrubbable = &refusal{
	reason: "its answer is partial or in an unknown encoding, and so cannot be searched for a secret",
	remedy: noRemedy, status: http.StatusBadGateway,
}

// askForScrubbable asks for whole answers in encodings that the gate can read.
// In ranges, a value could be fetched a few bytes at a time.
func askForScrubbable(header http.Header) {
	for _, name := range []string{"Range", "If-Range", "Request-Range", "A-Im", "Available-Dictionary", "Sec-Websocket-Extensions"} {
		header.Del(name)
	}
	accepted := slices.DeleteFunc(listIn(header, "Accept-Encoding"), func(item string) bool {
		name, _, _ := strings.Cut(item, ";")
		return decoders[strings.TrimSpace(name)] == nil
	})
	if len(accepted) == 0 {
		accepted = []string{"identity"}
	}
	header.Set("Accept-Encoding", strings.Join(accepted, ", "))
	if header.Get("Grpc-Accept-Encoding") != "" {
		header.Set("Grpc-Accept-Encoding", "identity")
	}
}

func listIn(header http.Header, name string) (items []string) {
	for item := range strings.SplitSeq(strings.Join(header.Values(name), ","), ",") {
		if item = strings.ToLower(strings.TrimSpace(item)); item != "" && item != "identity" {
			items = append(items, item)
		}
	}
	return items
}

// response makes res safe for the guest, who gets its body decoded.
func (s *scrubber) response(res *http.Response) error {
	if res.StatusCode == http.StatusSwitchingProtocols {
		return s.webSocket(res)
	}
	res.Header.Del("Accept-Ranges")
	if res.Request.Method == http.MethodHead || res.StatusCode == http.StatusNoContent || res.StatusCode == http.StatusNotModified {
		return nil
	}
	encodings := listIn(res.Header, "Content-Encoding")
	if res.StatusCode == http.StatusPartialContent || len(encodings) > maxEncodings || len(listIn(res.Header, "Grpc-Encoding")) > 0 {
		return errUnscrubbable
	}
	var body io.Reader = res.Body
	for _, name := range slices.Backward(encodings) {
		if decoders[name] == nil {
			return errUnscrubbable
		}
		body = &decoding{from: bufio.NewReaderSize(body, idleSize), open: decoders[name]}
	}
	res.Body = readCloser{&scrubbedBody{from: body, scrubbing: scrubbing{scrubber: s}}, res.Body}
	// These describe bytes that the guest does not get.
	for _, name := range []string{"Content-Encoding", "Content-Length", "Content-Md5", "Content-Digest", "Repr-Digest", "Digest"} {
		res.Header.Del(name)
	}
	res.ContentLength = -1
	return nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

// decoding opens its decoder at the first read, so the headers need not wait for the body.
type decoding struct {
	from    *bufio.Reader
	open    func(*bufio.Reader) (io.Reader, error)
	decoder io.Reader
}

func (d *decoding) Read(p []byte) (n int, err error) {
	if d.decoder == nil {
		if _, err := d.from.Peek(1); err != nil {
			return 0, err
		}
		decoder, err := d.open(d.from)
		if err != nil {
			return 0, err
		}
		d.decoder = decoder
	}
	if n, err = d.decoder.Read(p); err == io.EOF {
		// The trailers come only with the end of what was encoded.
		_, _ = d.from.Peek(1)
	}
	return n, err
}

// header scrubs values, and drops a field whose name holds one in any case.
func (s *scrubber) header(header http.Header) {
	for name, values := range header {
		for i, value := range values {
			values[i] = s.text(value)
		}
		if s.inName(name) || name == "Trailer" && slices.ContainsFunc(values, s.inName) {
			delete(header, name)
		}
	}
}

func (s *scrubber) inName(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(s.forms, func(f form) bool { return strings.Contains(name, strings.ToLower(string(f.value))) })
}

// scrubbedHeaders covers the informational responses too, which ReverseProxy
// passes on by itself.
type scrubbedHeaders struct {
	http.ResponseWriter
	hidden *scrubber
}

func (w scrubbedHeaders) WriteHeader(status int) {
	w.hidden.header(w.Header())
	w.ResponseWriter.WriteHeader(status)
}

func (w scrubbedHeaders) Unwrap() http.ResponseWriter { return w.ResponseWriter }
