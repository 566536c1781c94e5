package wire

import (
	"bufio"
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"time"
)

// Version is the protocol's version. A peer of an older version answers calls
// that it does not know with Unsupported.
const Version = 1

// A stream may hold any bytes from an earlier session, in both directions, and
// either side may lose the start of what the other sent. So the handshake is
// made of records that can be picked out of rubbish:
//
//	host:  hello, repeated until it is answered
//	guest: welcome, once for each nonce
//	host:  start, after which all is yamux
const (
	hello byte = iota + 1
	welcome
	start
)

const (
	magic       = "\xffBELLJAR"
	nonceSize   = 16
	signedSize  = len(magic) + 1 + 2 + nonceSize
	recordSize  = signedSize + sha256.Size
	helloEvery  = 200 * time.Millisecond
	maxRubbish  = 64 << 20
	scanBufSize = 4096
)

type record struct {
	kind    byte
	version uint16
	nonce   [nonceSize]byte
}

func (r record) encode(secret []byte) []byte {
	b := append([]byte(magic), r.kind)
	b = binary.BigEndian.AppendUint16(b, r.version)
	b = append(b, r.nonce[:]...)
	mac := hmac.New(sha256.New, secret)
	mac.Write(b)
	return mac.Sum(b)
}

// scan skips to the next record that is signed with secret, and consumes it.
func scan(in *bufio.Reader, secret []byte, budget *int) (record, error) {
	for *budget > 0 {
		b, err := in.Peek(recordSize)
		if err != nil {
			return record{}, err
		}
		if string(b[:len(magic)]) == magic {
			r := record{kind: b[len(magic)], version: binary.BigEndian.Uint16(b[len(magic)+1:])}
			copy(r.nonce[:], b[signedSize-nonceSize:])
			if hmac.Equal(b, r.encode(secret)) {
				*budget -= recordSize
				_, err := in.Discard(recordSize)
				return r, err
			}
		}
		b, _ = in.Peek(in.Buffered())
		skip := len(b)
		if next := bytes.IndexByte(b[1:], magic[0]); next >= 0 {
			skip = next + 1
		}
		*budget -= skip
		_, _ = in.Discard(skip)
	}
	return record{}, fmt.Errorf("%w: no handshake in %d bytes", ErrProtocol, maxRubbish)
}

// Conn is a stream after its handshake.
type Conn struct {
	io.Reader
	io.WriteCloser
	// PeerVersion is the other side's Version.
	PeerVersion int
}

// Greet does the host's side of the handshake. Closing stream ends the wait,
// and a failure closes it.
func Greet(stream io.ReadWriteCloser, secret []byte) (*Conn, error) {
	mine := record{kind: hello, version: Version}
	_, _ = rand.Read(mine.nonce[:])
	answered, quiet := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(quiet)
		repeat(stream, mine.encode(secret), answered)
	}()

	in := bufio.NewReaderSize(stream, scanBufSize)
	var theirs record
	var err error
	for budget := maxRubbish; err == nil && (theirs.kind != welcome || theirs.nonce != mine.nonce); {
		theirs, err = scan(in, secret, &budget)
	}
	close(answered)
	if err == nil {
		<-quiet
		_, err = stream.Write(record{start, Version, mine.nonce}.encode(secret))
	}
	if err != nil {
		_ = stream.Close()
		<-quiet
		return nil, err
	}
	return &Conn{in, stream, int(theirs.version)}, nil
}

func repeat(w io.Writer, message []byte, until <-chan struct{}) {
	// A restored guest takes the first one for the end of its old session.
	for gap := helloEvery / 32; ; gap = min(gap*5/4, helloEvery) {
		if _, err := w.Write(message); err != nil {
			return
		}
		select {
		case <-until:
			return
		case <-time.After(gap):
		}
	}
}

// Answer does the guest's side of the handshake.
func Answer(stream io.ReadWriteCloser, secret []byte) (*Conn, error) {
	in := bufio.NewReaderSize(stream, scanBufSize)
	var welcomed [nonceSize]byte
	for budget := maxRubbish; ; {
		r, err := scan(in, secret, &budget)
		switch {
		case err != nil:
			return nil, err
		case r.kind == start && r.nonce == welcomed:
			return &Conn{in, stream, int(r.version)}, nil
		case r.kind == hello && r.nonce != welcomed:
			welcomed = r.nonce
			if _, err := stream.Write(record{welcome, Version, r.nonce}.encode(secret)); err != nil {
				return nil, err
			}
		}
	}
}
