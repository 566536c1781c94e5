package sidecar

import (
	"io"
	"net"
	"time"

	"belljar/guest/wire"
)

const (
	// startGrace is how long after the sidecars' start a connection waits for its
	// port to be listened on. They all start at once, and some need others.
	startGrace = 30 * time.Second
	retryGap   = 100 * time.Millisecond
)

// Relay carries a program's connection, from any of the networks, until it has ended.
func (s *Set) Relay(conn *net.TCPConn, to wire.Dial) {
	s.mu.Lock()
	inside := s.byName[to.Host] != nil || to.Host == wire.Main && len(s.byName) > 0
	patience := s.began.Add(startGrace)
	s.mu.Unlock()
	if !inside {
		s.Gate(conn, to)
		return
	}
	end := wire.Endpoint{Port: to.Port}
	if to.Host != wire.Main {
		end.Sidecar = to.Host
	}
	peer, err := s.Dial(end)
	for err != nil && time.Now().Before(patience) {
		time.Sleep(retryGap)
		peer, err = s.Dial(end)
	}
	if err != nil {
		wire.Reset(conn)
		return
	}
	join(conn, peer)
}

// join passes an end on as an end, and a failure as a reset.
func join(a, b *net.TCPConn) {
	done := make(chan struct{})
	pass := func(to, from *net.TCPConn) {
		if _, err := io.Copy(to, from); err != nil {
			wire.Reset(a)
			wire.Reset(b)
		}
		_ = to.CloseWrite()
		done <- struct{}{}
	}
	go pass(a, b)
	go pass(b, a)
	<-done
	<-done
	_, _ = a.Close(), b.Close()
}
