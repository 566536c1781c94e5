package timeline

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"belljar/app/client"
)

// flush needs disk. What cannot be written waits for another try.
func (t *Timeline) flush() {
	if t.unusable != nil {
		return
	}
	batch := t.takeQueue()
	var errs []error
	if len(batch) > 0 && !t.head.Open {
		// Only then does a crash explain entries that the head lacks.
		t.head.Open = true
		errs = append(errs, t.saveHead())
	}
	byChain := map[string][]entry{}
	for _, e := range batch {
		errs = append(errs, t.complete(&e))
		byChain[e.chain] = append(byChain[e.chain], e)
	}
	var unwritten []entry
	for name, entries := range byChain {
		if err := t.append(name, entries); err != nil {
			errs, unwritten = append(errs, err), append(unwritten, entries...)
		}
	}
	if t.unsaved {
		errs = append(errs, t.saveHead())
	}
	t.report(cmp.Or(append(errs, t.trim())...))
	t.requeue(batch, unwritten)
}

func (t *Timeline) takeQueue() []entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer != nil {
		t.timer.Stop()
	}
	batch := t.queue
	t.queue, t.timer = nil, nil
	return batch
}

// requeue makes room in the backlogs, and tells of the entries that found none.
func (t *Timeline) requeue(batch, unwritten []entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range batch {
		t.waiting[e.chain].bytes -= e.size
	}
	for _, e := range unwritten {
		t.waiting[e.chain].bytes += e.size
	}
	if t.queue = slices.Concat(unwritten, t.queue); len(unwritten) > 0 || t.unsaved {
		t.writeIn(retryTime)
		return
	}
	for _, b := range t.waiting {
		if b.lost > 0 && !t.closed {
			t.enqueue(client.TimelineEvent{
				Kind: b.like.Kind, Alert: b.like.Alert, Allowed: b.like.Allowed, Count: b.lost,
				Summary: fmt.Sprintf("%d entries of this kind were lost, as they could not be written in time", b.lost),
			}, nil)
			b.lost = 0
		}
	}
}

func (t *Timeline) complete(e *entry) error {
	if e.finish == nil {
		return nil
	}
	thumbnail := e.finish(&e.TimelineEvent)
	if e.finish = nil; thumbnail == nil {
		return nil
	}
	var err error
	if e.Thumbnail, err = t.storeThumbnail(thumbnail); err != nil {
		e.Thumbnail, e.Screen = "", nil
	}
	return err
}

// append writes all of the entries to a chain, or none.
func (t *Timeline) append(name string, entries []entry) error {
	c := cmp.Or(t.head.Chains[name], &chain{})
	var data []byte
	lines, prev := make([]line, len(entries)), c.Hash
	for i, e := range entries {
		raw, hash := seal(e.TimelineEvent, prev)
		data, lines[i], prev = append(data, raw...), line{TimelineEvent: e.TimelineEvent, Hash: hash}, hash
	}
	if err := os.MkdirAll(t.dir, 0o700); err != nil {
		return err
	}
	size, err := appendFile(t.chainPath(name), data)
	if err != nil {
		return err
	}
	for _, l := range lines {
		t.advance(c, l)
	}
	c.Bytes, t.head.Chains[name], t.unsaved = size, c, true
	return nil
}

func appendFile(path string, data []byte) (size int64, err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if size, err = file.Seek(0, io.SeekEnd); err != nil {
		return 0, err
	}
	// A line that somebody cut in half must not take the next one with it.
	last := []byte{'\n'}
	if _, _ = file.ReadAt(last, size-1); last[0] != '\n' {
		data = append([]byte{'\n'}, data...)
	}
	if _, err = file.Write(data); err == nil {
		err = file.Sync()
	}
	if err != nil {
		return 0, errors.Join(err, file.Truncate(size))
	}
	return size + int64(len(data)), nil
}

// report keeps a failure for the readers' warnings, and logs the first of a run.
func (t *Timeline) report(err error) {
	if err != nil && t.failure == nil {
		t.Log.Error("cannot write the timeline", "error", err)
	}
	t.failure = err
}
