package api

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/remotes"
	"belljar/app/settings"
)

// Nothing but these crosses between a caller and another machine. So no credential
// of this daemon's goes there, and no cookie, redirect or page comes back.
var (
	relayedRequestHeaders = []string{"Accept", "Content-Type", "Range", "If-Range"}
	relayedAnswerHeaders  = []string{
		"Content-Length", "Content-Range", "Accept-Ranges", "Etag", "Last-Modified",
		"Belljar-Settled", "Belljar-Width", "Belljar-Height", "Belljar-Failure",
	}
	relayedTypes = []string{"application/json", linesType, eventStreamType, "text/plain", "image/png", apngType, "image/jpeg"}
	// downloads end the routes whose answer is a file of any size.
	downloads = []string{"files", "export", "recording"}
)

// relay answers a request that the gate has found to be for another machine.
func (s *Server) relay(w http.ResponseWriter, r *http.Request, need access) {
	err := s.relayCall(w, r, need)
	// An invalid request has several statuses.
	if refusal, ok := errors.AsType[*remotes.Refusal](err); ok && fault.Is(err, fault.Invalid) {
		copyHeaders(w.Header(), refusal.Header, "Content-Range")
		writeProblem(w, newProblem(refusal.Status, fault.From(err)))
	} else if err != nil {
		s.fail(w, r, err)
	}
}

func (s *Server) relayCall(w http.ResponseWriter, r *http.Request, need access) error {
	to := passOf(r.Context()).far
	if err := s.amendRequest(w, r, to); err != nil {
		return err
	}
	call := remotes.Call{Method: r.Method, Path: farPath(r, to), Header: http.Header{}, Link: to.link}
	if r.ContentLength != 0 {
		call.Body, call.Length = r.Body, r.ContentLength
	}
	copyHeaders(call.Header, r.Header, relayedRequestHeaders...)
	if r.Method == http.MethodGet && strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		copyHeaders(call.Header, r.Header, "Upgrade", "Connection", "Sec-Websocket-Key", "Sec-Websocket-Version")
		call.Header["Sec-Websocket-Protocol"] = socketProtocols(r)
	}
	return to.Do(r.Context(), call, func(ctx context.Context, resp *http.Response) error {
		if resp.StatusCode == http.StatusSwitchingProtocols {
			return relaySocket(ctx, w, resp)
		}
		if strings.HasSuffix(r.Pattern, sandboxPath+"/exec") && resp.Header.Get("Content-Type") == eventStreamType && wantsEvents(r) {
			return s.relayCommand(ctx, w, resp)
		}
		if amended, err := s.amendAnswer(w, r, resp, need); amended {
			return err
		}
		return relayBody(w, r, resp)
	})
}

// farPath is the request's path and query, with the name that the machine knows.
func farPath(r *http.Request, to *far) string {
	_, pattern, _ := strings.Cut(r.Pattern, " ")
	path := pathParameter.ReplaceAllStringFunc(pattern, func(match string) string {
		value := r.PathValue(strings.Trim(match, "{}"))
		if match == "{"+to.parameter+"}" {
			value = to.name
		} else if location, name := remotes.Split(value); location == to.Location() {
			value = name
		}
		// Neither an empty name nor dots may lead to another route.
		return strings.ReplaceAll(url.PathEscape(cmp.Or(value, " ")), ".", "%2E")
	})
	return path + "?" + r.URL.RawQuery
}

func copyHeaders(to, from http.Header, names ...string) {
	for _, name := range names {
		if value := from.Get(name); value != "" {
			to.Set(name, value)
		}
	}
}

// socketProtocols leaves out the one that carries the caller's credential.
func socketProtocols(r *http.Request) (protocols []string) {
	for protocol := range strings.SplitSeq(strings.Join(r.Header.Values("Sec-WebSocket-Protocol"), ","), ",") {
		if protocol = strings.TrimSpace(protocol); protocol != "" && !strings.HasPrefix(protocol, client.TicketProtocol) {
			protocols = append(protocols, protocol)
		}
	}
	return protocols
}

// relaySocket joins the two connections until either ends.
func relaySocket(ctx context.Context, w http.ResponseWriter, resp *http.Response) error {
	theirs, ok := resp.Body.(io.ReadWriteCloser)
	if !ok {
		return fault.New(fault.Unavailable, "The other machine did not open the WebSocket.")
	}
	copyHeaders(w.Header(), resp.Header, "Sec-Websocket-Accept", "Sec-Websocket-Protocol")
	ours, err := upgrade(w, "websocket")
	if err == nil {
		remotes.Join(ctx, ours, theirs)
	}
	return err
}

// relayBody passes an answer on as it comes.
func relayBody(w http.ResponseWriter, r *http.Request, resp *http.Response) error {
	header := w.Header()
	copyHeaders(header, resp.Header, relayedAnswerHeaders...)
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	if !slices.Contains(relayedTypes, mediaType) {
		mediaType = bytesType
	}
	header.Set("Content-Type", mediaType)
	if _, given, err := mime.ParseMediaType(resp.Header.Get("Content-Disposition")); err == nil {
		header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(given["filename"])}))
	}
	w.WriteHeader(resp.StatusCode)
	if resp.StatusCode == http.StatusNoContent {
		return nil
	}
	answer := resp.Body
	// The caller, and not the machine, says what may be of any size: clients read the rest into memory.
	if !slices.Contains(downloads, path.Base(r.Pattern)) && !wantsEvents(r) {
		answer = http.MaxBytesReader(nil, answer, int64(settings.RemoteAnswerBytes.In(exchangeOf(w).config)))
	}
	out := flushed{w}
	if _, err := out.Write(nil); err != nil {
		return err
	}
	if _, err := io.Copy(out, answer); err != nil {
		return brokeOff(err)
	}
	return nil
}

// relayCommand passes on whole events, so that it can end a stream that breaks with one that says so.
func (s *Server) relayCommand(ctx context.Context, w http.ResponseWriter, resp *http.Response) error {
	events := &execEvents{w: w}
	events.begin()
	defer events.end()
	theirs := bufio.NewScanner(resp.Body)
	theirs.Buffer(nil, settings.RemoteListBytes.In(exchangeOf(w).config))
	theirs.Split(func(data []byte, _ bool) (int, []byte, error) {
		if event, _, whole := bytes.Cut(data, []byte("\n\n")); whole {
			return len(event) + 2, data[:len(event)+2], nil
		}
		return 0, nil, nil
	})
	for theirs.Scan() {
		if err := events.write(theirs.Text()); err != nil {
			return err
		}
	}
	if err := theirs.Err(); err != nil {
		return events.send(client.ExecEventError, s.streamError(ctx, cmp.Or(context.Cause(ctx), brokeOff(err))))
	}
	return nil
}

func brokeOff(cause error) error {
	return fault.New(fault.Unavailable, "The other machine's answer broke off.").
		WithHint("`belljar remote ls` says whether it can still be reached.").WithCause(cause)
}

func wantsEvents(r *http.Request) bool {
	return strings.Contains(foldWord(r.Header.Get("Accept")), eventStreamType)
}

// flushed sends each write at once.
type flushed struct{ w http.ResponseWriter }

func (f flushed) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	return n, cmp.Or(err, http.NewResponseController(f.w).Flush())
}
