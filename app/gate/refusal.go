package gate

import (
	"net"
	"net/http"
	"time"

	"belljar/app/rules"
)

// remedy is what the owner could do about a refusal.
type remedy int

const (
	allowIt remedy = iota
	undenyIt
	mapIt
	trustIt
	noRemedy
)

// refusal is the gate's no. Its texts are safe to show.
type refusal struct {
	reason  string // completes "because …"
	remedy  remedy
	host    string // if it is not the connection's
	request string // the method and path, if it is they that are refused
	status  int    // if it is not 403
}

func (r *refusal) Error() string { return r.reason }

func refusalOf(d rules.Decision) *refusal {
	if d.ByDenyRule {
		return &refusal{reason: d.Reason, remedy: undenyIt}
	}
	return &refusal{reason: d.Reason}
}

// outage is why an allowed host cannot be reached. Its text is safe to show.
type outage struct{ reason string }

func (o *outage) Error() string { return o.reason }

// pagePatience is how long the gate waits for a request to answer with a page.
// On other ports the program may be waiting for the server to speak.
func (c *conn) pagePatience() time.Duration {
	if rules.IsWebPort(c.port) {
		return 20 * time.Second
	}
	return 3 * time.Second
}

// refuse notes a denied connection, and tells the guest why if it speaks HTTP.
func (c *conn) refuse(r *refusal) {
	c.noteDenied(c.host, "", r.reason)
	// A browser keeps spare connections, which must not show the page once it is untrue.
	before := c.decide()
	defer c.watch(func() {
		if c.decide() != before {
			c.abort()
		}
	})()
	defer time.AfterFunc(handshakeTime, c.abort).Stop()

	var guest net.Conn
	switch sniff(c.guest, c.pagePatience()) {
	case speaksHTTP:
		guest = c.guest
	case speaksTLS:
		guest = c.openTLS("http/1.1")
	default:
		c.spotText(string(c.guest.head), c.secrets())
		c.abort()
	}
	if guest != nil {
		c.serveWeb(guest, func(w http.ResponseWriter, req *http.Request) {
			c.spotRefused(w, req, r)
			c.blockedPage(r).write(w, req)
		})
	}
}
