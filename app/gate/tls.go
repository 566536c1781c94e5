package gate

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"time"

	"belljar/app/rules"
)

const handshakeTime = time.Minute

var errOtherName = errors.New("the hello is not for the allowed name")

// passTLS carries TLS untouched, once each ClientHello has named the right server.
func (c *conn) passTLS() {
	defer c.watch(func() {
		if c.mustOpen() {
			c.end("it now has a secret or a rule for methods or paths")
		}
	})()
	late := time.AfterFunc(handshakeTime, c.abort)
	server, err := c.dialOnce()
	if err == nil {
		err = c.passHellos(server)
	}
	if late.Stop(); err != nil {
		c.abort()
		return
	}
	c.splice(c.guest, server)
}

// passHellos lets nothing more through from the guest until the server has shown
// whether it will read a second hello.
func (c *conn) passHellos(server *stream) error {
	if err := c.passHello(server, nil); err != nil {
		return err
	}
	// An answer that is no hello, such as an alert, is the guest's to read.
	var seen bytes.Buffer
	answer, _ := readHello(io.TeeReader(server, &seen), nil)
	if _, err := c.guest.Write(seen.Bytes()); err != nil {
		return err
	}
	if len(answer.message) < answer.size() {
		return c.lastWords(server)
	}
	if answer.asksForRetry() {
		return c.passHello(server, server)
	}
	return nil
}

// lastWords passes on the rest of what a server says that has refused the hello.
func (c *conn) lastWords(server *stream) error {
	_ = server.CloseWrite()
	if err := relay(c.guest, server); err != nil {
		return err
	}
	return c.guest.Close()
}

func (c *conn) passHello(server, skipped io.Writer) error {
	h, err := readHello(c.guest, skipped)
	var name string
	if err == nil {
		name, err = h.serverName()
	}
	if errors.Is(err, errNotHello) {
		c.noteDenied(c.host, "", "its TLS hello cannot be read")
	}
	if err == nil {
		err = c.checkServerName(name)
	}
	if err == nil {
		_, err = server.Write(h.records)
	}
	return err
}

// checkServerName wants a name, as a shared server without one picks a site itself.
func (c *conn) checkServerName(name string) error {
	switch {
	case c.isNamed(name), name == "" && rules.IsAddress(c.host):
		return nil
	case name == "":
		c.noteDenied(c.host, "", "its TLS hello names no server")
	default:
		c.spotText(name, c.secrets())
		c.noteDenied(printable(name), "", c.otherName())
	}
	return errOtherName
}

// openTLS answers the guest's hello as the host itself. It is nil if that fails.
func (c *conn) openTLS(protocols ...string) net.Conn {
	under := newBatched(c.guest)
	// The default order of ciphers gives ChaCha20 to a client that puts it first.
	opened := tls.Server(under, &tls.Config{
		NextProtos:                  protocols,
		DynamicRecordSizingDisabled: true,
		SessionTicketsDisabled:      true,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			// A connection that is refused has been noted, and leads nowhere.
			if c.site != "" {
				if err := c.checkServerName(hello.ServerName); err != nil {
					return nil, err
				}
			}
			return c.options.Authority.Certificate(c.host)
		},
	})
	ctx, cancel := context.WithTimeout(c.ctx, handshakeTime)
	defer cancel()
	if opened.HandshakeContext(ctx) != nil {
		_ = under.Close()
		return nil
	}
	return opened
}
