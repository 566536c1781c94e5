//go:build unix

package helper

import (
	"errors"
	"io"
	"net"
	"time"

	"belljar/vzmac/description"
	"belljar/vzmac/protocol"
)

// connectTimeout is short, as a try made before the guest listens may never end.
const connectTimeout = time.Second

// relay joins a stream to the agent until either side ends.
func (h *helper) relay(stream net.Conn) {
	h.replaceGuest(nil)
	guest, err := h.connect()
	if err != nil {
		_ = protocol.Send(stream, protocol.Reply{Error: coded(err)})
		return
	}
	h.replaceGuest(guest)
	_ = protocol.Send(stream, protocol.Reply{})
	go func() {
		_, _ = io.Copy(stream, guest)
		_ = stream.Close()
	}()
	_, _ = io.Copy(guest, stream)
	_ = guest.Close()
	// This frees a write of ours that nobody will read, and then those of the back end.
	_ = stream.SetWriteDeadline(time.Now())
	_, _ = io.Copy(io.Discard, stream)
}

// replaceGuest closes the last connection, whose relay may be stuck in a write.
func (h *helper) replaceGuest(guest io.Closer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.guest != nil {
		_ = h.guest.Close()
	}
	h.guest = guest
}

func (h *helper) connect() (io.ReadWriteCloser, error) {
	m, err := h.started()
	if err != nil {
		return nil, err
	}
	type result struct {
		conn io.ReadWriteCloser
		err  error
	}
	results, late := make(chan result), make(chan struct{})
	defer close(late)
	go func() {
		conn, err := m.Connect(description.AgentPort)
		select {
		case results <- result{conn, err}:
		case <-late:
			if err == nil {
				_ = conn.Close()
			}
		}
	}()
	select {
	case r := <-results:
		return r.conn, r.err
	case <-time.After(connectTimeout):
		return nil, errors.New("the guest did not answer the connection")
	}
}
