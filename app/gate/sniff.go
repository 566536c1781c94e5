package gate

import (
	"regexp"
	"time"

	"golang.org/x/net/http/httpguts"
)

// protocol is what the guest's first bytes show.
type protocol int

const (
	undecided protocol = iota
	speaksTLS
	speaksHTTP
	speaksOther
)

const (
	// A protocol of its own may send a word and wait. It is let through after
	// this pause, and cut if the word then grows into a request.
	wordPause   = 250 * time.Millisecond
	recordPause = 10 * time.Second
	maxSniffed  = 64 << 10
)

// requestStart also takes in HTTP/0.9, which names no version.
var requestStart = regexp.MustCompile(`(?i)^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)\s+(/|https?:)`)

// opening recognises a protocol however its bytes are split, and takes for HTTP
// whatever a lenient server might.
type opening struct {
	start      []byte // without leading or repeated blanks
	pastMethod bool
	version    int // how much of " HTTP/" the latest bytes are
	is         protocol
}

func (o *opening) feed(p []byte) protocol {
	for i := 0; i < len(p) && o.is == undecided; i++ {
		o.is = o.next(p[i])
	}
	return o.is
}

// inRecord reports whether the first byte is one that TLS servers accept.
func (o *opening) inRecord() bool {
	return len(o.start) == 1 && (o.start[0] == recordHandshake || o.start[0] == recordAlert)
}

func (o *opening) next(b byte) protocol {
	const version, startBytes, versionsAccepted = " http/", 16, 0x10
	blank := b == ' ' || b >= '\t' && b <= '\r' || b >= 0x1c && b <= 0x1f || b == 0x85 || b == 0xa0
	switch {
	case o.inRecord() && b < versionsAccepted:
		return speaksTLS
	case blank && len(o.start) == 0:
		return undecided
	case o.inRecord(), b == '\n':
		return speaksOther
	case blank && o.version == 1:
		return undecided
	case blank:
		b, o.pastMethod, o.version = ' ', true, 1
	case o.version > 0 && (b == version[o.version] || b+'a'-'A' == version[o.version]):
		o.version++
	default:
		o.version = 0
	}
	grown := len(o.start) < startBytes
	if grown {
		o.start = append(o.start, b)
	}
	switch {
	case o.version == len(version), grown && o.pastMethod && requestStart.Match(o.start):
		return speaksHTTP
	case !o.pastMethod && !o.inRecord() && !httpguts.IsTokenRune(rune(b)):
		return speaksOther
	}
	return undecided
}

// sniff waits for the guest's first bytes, for ever if patience is 0, and leaves
// them unread. It is undecided only if none came.
func sniff(guest *stream, patience time.Duration) protocol {
	defer guest.SetReadDeadline(time.Time{}) //nolint:errcheck // The next read fails too.
	var o opening
	for seen := 0; o.feed(guest.head[seen:]) == undecided; {
		seen = len(guest.head)
		if o.inRecord() {
			patience = recordPause
		} else if seen > 0 {
			patience = wordPause
		}
		if patience > 0 {
			_ = guest.SetReadDeadline(time.Now().Add(patience))
		}
		if seen < maxSniffed && guest.peekMore() == nil {
			continue
		}
		if seen == 0 {
			return undecided
		}
		return speaksOther
	}
	return o.is
}

// serverSpeaksFirst waits until either side sends or closes. It is false once
// there are bytes from the guest to judge.
func serverSpeaksFirst(guest, server *stream) bool {
	if len(server.head) > 0 {
		return true
	}
	past := time.Unix(1, 0)
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = server.peekMore() // An error comes again with the next read.
		_ = guest.SetReadDeadline(past)
	}()
	_ = guest.peekMore()
	_ = server.SetReadDeadline(past)
	<-done
	_, _ = guest.SetReadDeadline(time.Time{}), server.SetReadDeadline(time.Time{})
	return len(guest.head) == 0
}
