package files

import "io"

// Content reads the data frames of a call that goes on as wire.OpWrite does.
func Content(call io.Reader) io.Reader { return &whole{frames{in: call}} }

// whole ends with io.EOF only where the host has marked the end.
type whole struct{ frames }

func (w *whole) Read(p []byte) (int, error) {
	if w.ended {
		return 0, io.EOF
	}
	n, err := w.frames.Read(p)
	if err == io.EOF && !w.ended { //nolint:errorlint // Only a bare io.EOF passes for an end.
		err = io.ErrUnexpectedEOF
	}
	return n, err
}
