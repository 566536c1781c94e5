package qemu

import "io"

// runBytes is the most that goes into one write.
const runBytes = 1 << 20

var zeroPage [pageSize]byte

// pageWriter fills a sparse file with pages, and joins neighbours into one write.
type pageWriter struct {
	file    io.WriterAt
	size    int64
	written []bool // for each page
	run     []byte
	runAt   int64
}

func newPageWriter(file io.WriterAt, size int64) *pageWriter {
	return &pageWriter{file: file, size: size, written: make([]bool, size/pageSize), run: make([]byte, 0, runBytes)}
}

func (w *pageWriter) write(at int64, page []byte) error {
	if at != w.runAt+int64(len(w.run)) || len(w.run) == runBytes {
		if err := w.flush(); err != nil {
			return err
		}
		w.runAt = at
	}
	w.run = append(w.run, page...)
	w.written[at/pageSize] = true
	return nil
}

// zero leaves a hole as it is.
func (w *pageWriter) zero(at int64) error {
	if !w.written[at/pageSize] {
		return nil
	}
	return w.write(at, zeroPage[:])
}

func (w *pageWriter) flush() error {
	_, err := w.file.WriteAt(w.run, w.runAt)
	w.run = w.run[:0]
	return err
}
