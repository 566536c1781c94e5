package download

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"

	"belljar/app/fault"
	"belljar/app/home"
)

const recordVersion = 1

// record says of what a partial file is the start.
type record struct {
	Version int    `json:"version"`
	URL     string `json:"url"`
	// Validator is the server's name for this state of the file.
	Validator string `json:"validator"`
	Size      int64  `json:"size"`
}

// versionOf is what If-Range takes: a strong ETag, or else a date.
func versionOf(res *http.Response) string {
	if tag := res.Header.Get("ETag"); strings.HasPrefix(tag, `"`) {
		return tag
	}
	return res.Header.Get("Last-Modified")
}

// Save downloads into path, which exists only once it is whole. It adds to what
// an earlier call left only if the server still has that very file. admit can
// refuse a download by its size, before it starts.
func (s Source) Save(ctx context.Context, path string, admit func(size int64) error, progress func(done, size int64)) error {
	part, err := os.OpenFile(path+".part", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	f := &file{Source: s, part: part, recordPath: path + ".json", admit: admit, progress: progress}
	if home.ReadJSON(f.recordPath, recordVersion, &f.record) != nil || f.record.URL != s.URL {
		f.record = record{}
	}
	if err = f.fill(ctx); errors.Is(err, errChanged) {
		f.record = record{}
		err = f.fill(ctx)
	}
	if errors.Is(err, errChanged) {
		err = Failure(ctx, s.URL, errors.New("it broke off, and the server cannot say whether it still has the same file"))
	}
	if err == nil {
		err = part.Sync()
	}
	if err = errors.Join(err, part.Close()); err != nil {
		return err
	}
	return errors.Join(os.Rename(part.Name(), path), os.Remove(f.recordPath))
}

type file struct {
	Source
	part       *os.File
	record     record
	recordPath string
	admit      func(int64) error
	progress   func(done, size int64)
}

func (f *file) fill(ctx context.Context) error {
	done, err := f.part.Seek(0, io.SeekEnd)
	if err != nil || done > 0 && done == f.record.Size {
		return err
	}
	if done > f.record.Size {
		if done, err = 0, os.Truncate(f.part.Name(), 0); err != nil {
			return err
		}
	}
	r := &reader{Source: f.Source, ctx: ctx, offset: done, version: f.record.Validator}
	r.started = func(res *http.Response) error {
		r.version = versionOf(res)
		return f.begin(res)
	}
	defer r.Close()
	for buffer := make([]byte, 256<<10); ; {
		n, readErr := r.Read(buffer)
		if readErr != nil && readErr != io.EOF { //nolint:errorlint // As io.Reader documents.
			return readErr
		}
		if r.offset > f.record.Size || readErr != nil && r.offset < f.record.Size {
			return Failure(ctx, f.URL, errors.New("the file is not of the size that the server gave"))
		}
		if _, err := f.part.Write(buffer[:n]); err != nil {
			return err
		}
		if f.progress(r.offset, f.record.Size); r.offset == f.record.Size {
			return nil
		}
	}
}

func (f *file) begin(res *http.Response) error {
	if res.ContentLength <= 0 {
		return fault.New(fault.Unavailable, "The server does not say how large the download is.").WithHint("Download the file yourself, and import it.")
	}
	if err := f.admit(res.ContentLength); err != nil {
		return err
	}
	f.record = record{Version: recordVersion, URL: f.URL, Validator: versionOf(res), Size: res.ContentLength}
	if err := home.WriteJSON(f.recordPath, f.record); err != nil {
		return home.WriteFailure(err)
	}
	return nil
}
