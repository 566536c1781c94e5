// Package mailbox carries byte streams through two folders that a host shares
// with a guest, for machines that have no other way out.
//
// Each side writes numbered, compressed letters into its own folder, and polls
// the other's for the next number. The guest cannot write to the host's folder,
// so the host deletes the letters in both. It trusts nothing that it reads.
//
// A letter is read as soon as it comes, whether or not the stream is, so that no
// receipt and no new stream waits behind data. A writer keeps within maxAhead of
// the stream's reader, which bounds what the other side holds.
package mailbox

import (
	"context"
	"io"
	"net"
	"sync"
)

const (
	// window is how many letters may be unread before a side holds data back.
	window = 16
	// receiptAfter is how many letters are read before the sender is told, if
	// there is no data to tell it with. Receipts go even when the window is full.
	receiptAfter = window / 2
	// maxUnread is more than those receipts can add up to.
	maxUnread = 4 * window

	// maxAhead is how many bytes a stream's writer may be ahead of its reader.
	maxAhead = 8 * maxData
	// creditAfter is how many bytes the reader takes before the writer is told, if
	// there is nothing else to tell it with.
	creditAfter = maxAhead / 4
)

// Box is one side of a mailbox. It carries one stream at a time.
type Box struct {
	folders folders
	// life ends, with the reason, when the box does.
	life    context.Context
	end     context.CancelCauseFunc
	working sync.WaitGroup
	// posted hurries the polling, as an answer is likely.
	posted chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	current *stream
	// sent and received count letters. The peer has read confirmed of ours, and
	// knows that we have read reported of its own.
	sent, confirmed, received, reported uint64
}

func start(f folders) *Box {
	b := &Box{folders: f, posted: make(chan struct{}, 1)}
	b.changed.L = &b.mu
	b.life, b.end = context.WithCancelCause(context.Background())
	b.current = b.newStream(0)
	b.current.shut()
	b.current.news, b.current.accepted = false, true
	b.working.Go(func() { b.end(b.send()) })
	b.working.Go(func() { b.end(b.receive()) })
	b.working.Go(func() {
		<-b.life.Done()
		b.mu.Lock()
		defer b.mu.Unlock()
		b.current.shut()
	})
	return b
}

// Dial ends the host's last stream and opens the next. The guest need not be up.
func (b *Box) Dial() (io.ReadWriteCloser, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.Err(); err != nil {
		return nil, err
	}
	b.replace(b.current.session + 1)
	return b.current, nil
}

// Accept waits for the host to dial.
func (b *Box) Accept() (io.ReadWriteCloser, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.Err() == nil {
		if s := b.current; !s.accepted {
			s.accepted = true
			return s, nil
		}
		b.changed.Wait()
	}
	return nil, b.Err()
}

// replace needs mu.
func (b *Box) replace(session uint32) {
	b.current.shut()
	b.current = b.newStream(session)
}

// Done closes when the box has failed or was closed.
func (b *Box) Done() <-chan struct{} { return b.life.Done() }

// Err is why the box ended, or nil.
func (b *Box) Err() error { return context.Cause(b.life) }

// Close ends the stream, and returns once the folders are no longer in use.
func (b *Box) Close() error {
	b.end(net.ErrClosed)
	b.working.Wait()
	return b.folders.close()
}
