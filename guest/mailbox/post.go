package mailbox

import (
	"errors"
	"fmt"
	"time"
)

const (
	// The polling slows from the one to the other while nothing happens.
	quickPoll = 500 * time.Microsecond
	idlePoll  = 25 * time.Millisecond
	// patience is how long a file may be locked, by a virus scanner for one, or
	// be there before its content is.
	patience = 5 * time.Second
)

// send posts letters until the box ends.
func (b *Box) send() error {
	for {
		l, number, err := b.compose()
		if err != nil {
			return err
		}
		file := l.encode()
		for began := time.Now(); ; b.sleep(idlePoll) {
			if err = b.folders.post(letterName(number), file); err == nil {
				break
			}
			if time.Since(began) > patience || b.Err() != nil {
				return err
			}
		}
		select {
		case b.posted <- struct{}{}:
		default:
		}
	}
}

// compose waits until there is something to send.
func (b *Box) compose() (letter, uint64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.Err() == nil {
		s, unread := b.current, b.sent-b.confirmed
		l := letter{session: s.session, read: b.received, taken: s.taken}
		switch {
		case unread < window && s.due():
			l.data, l.closed = s.pending, s.closed
			s.pending, s.news = nil, false
			b.changed.Broadcast()
		case b.received-b.reported < receiptAfter:
			b.changed.Wait()
			continue
		case unread >= maxUnread:
			return l, 0, fmt.Errorf("%w: letters come, but none is read", ErrAbuse)
		}
		b.reported, s.reported = b.received, s.taken
		b.sent++
		return l, b.sent - 1, nil
	}
	return letter{}, 0, b.Err()
}

// receive delivers letters until the box ends. It never waits for a stream's reader.
func (b *Box) receive() error {
	for number, confirmed := uint64(0), uint64(0); ; number++ {
		l, err := b.await(letterName(number))
		if err != nil {
			return err
		}
		if err := b.enter(l); err != nil {
			return err
		}
		var spent []string
		for ; confirmed < l.read; confirmed++ {
			spent = append(spent, letterName(confirmed))
		}
		b.folders.discard(letterName(number), spent)
	}
}

// enter counts a letter as read, and gives it to its stream unless that is gone.
func (b *Box) enter(l letter) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.Err(); err != nil {
		return err
	}
	if l.read < b.confirmed || l.read > b.sent {
		return fmt.Errorf("%w: a receipt for %d of %d letters", ErrAbuse, l.read, b.sent)
	}
	b.confirmed = l.read
	b.received++
	b.changed.Broadcast()
	if _, guest := b.folders.(guestFolders); guest && l.session > b.current.session {
		b.replace(l.session)
	}
	if l.session != b.current.session {
		return nil
	}
	return b.current.deliver(l)
}

// await polls for a letter.
func (b *Box) await(name string) (letter, error) {
	var damagedSince time.Time
	for pause := quickPoll; b.Err() == nil; pause = min(pause+pause/8, idlePoll) {
		file, err := b.folders.fetch(name)
		if errors.Is(err, ErrAbuse) {
			return letter{}, err
		}
		if err == nil {
			l, err := decode(file)
			switch {
			case err == nil:
				return l, nil
			case damagedSince.IsZero():
				damagedSince = time.Now()
			case time.Since(damagedSince) > patience:
				return l, fmt.Errorf("%w: %w", ErrAbuse, err)
			}
			pause = idlePoll
		}
		select {
		case <-b.posted:
			pause = quickPoll
		case <-time.After(pause):
		case <-b.life.Done():
		}
	}
	return letter{}, b.Err()
}

func (b *Box) sleep(period time.Duration) {
	select {
	case <-time.After(period):
	case <-b.life.Done():
	}
}
