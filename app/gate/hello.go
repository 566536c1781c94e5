package gate

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
)

const (
	recordAlert     = 21
	recordHandshake = 22

	recordHeader  = 5
	messageHeader = 4
	maxRecord     = 1<<14 + 2048
	maxHello      = 64 << 10
)

var errNotHello = errors.New("not a TLS hello")

// retryRandom is the "random" by which a ServerHello asks for a second ClientHello.
var retryRandom = sha256.Sum256([]byte("HelloRetryRequest"))

// hello is the first handshake message that one side sends.
type hello struct {
	records []byte // as they came
	message []byte // their payloads, which may run past its end
}

func readRecord(r io.Reader) ([]byte, error) {
	record := make([]byte, recordHeader)
	if _, err := io.ReadFull(r, record); err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint16(record[3:]))
	if size == 0 || size > maxRecord {
		return nil, errNotHello
	}
	record = slices.Concat(record, make([]byte, size))
	_, err := io.ReadFull(r, record[recordHeader:])
	return record, err
}

// readHello joins records until they hold a whole message. Records of other
// kinds that come before it go to skipped; with none, they are an error.
func readHello(r io.Reader, skipped io.Writer) (h hello, err error) {
	for len(h.message) < h.size() {
		record, err := readRecord(r)
		switch {
		case err != nil:
			return h, err
		case record[0] == recordHandshake && h.size() <= maxHello:
			h.records, h.message = append(h.records, record...), append(h.message, record[recordHeader:]...)
		case skipped == nil || len(h.message) > 0:
			return h, errNotHello
		default:
			if _, err := skipped.Write(record); err != nil {
				return h, err
			}
		}
	}
	return h, nil
}

func (h hello) size() int {
	if len(h.message) < messageHeader {
		return messageHeader
	}
	return messageHeader + int(binary.BigEndian.Uint32(h.message)&0xffffff)
}

func (h hello) asksForRetry() bool {
	const randomAt = messageHeader + 2
	return len(h.message) > randomAt && bytes.HasPrefix(h.message[randomAt:], retryRandom[:])
}

// serverName has crypto/tls read a ClientHello, which refuses one that names two
// servers. An ECH extension is let be: Chromium sends a false one to every site.
func (h hello) serverName() (name string, err error) {
	err = errNotHello
	if len(h.message) != h.size() {
		return "", err
	}
	_ = tls.Server(replay{from: bytes.NewReader(h.records)}, &tls.Config{
		GetConfigForClient: func(info *tls.ClientHelloInfo) (*tls.Config, error) {
			name, err = info.ServerName, nil
			return nil, io.EOF
		},
	}).Handshake()
	return name, err
}

// replay is as much of a connection as reading a hello takes.
type replay struct {
	net.Conn
	from io.Reader
}

func (r replay) Read(p []byte) (int, error) { return r.from.Read(p) }
func (replay) Write(p []byte) (int, error)  { return len(p), nil }
