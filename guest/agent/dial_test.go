package agent

import (
	"bytes"
	"errors"
	"io"
	"net"
	"syscall"
	"testing"
	"time"

	"belljar/guest/wire"
)

// relayed returns a program's connection and the host's end of it.
func relayed(t *testing.T) (program *net.TCPConn, host *wire.Tunnel) {
	t.Helper()
	check := func(errs ...error) {
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
	}
	near, far := net.Pipe()
	guestSide, guestErr := wire.Multiplex(near, false)
	hostSide, hostErr := wire.Multiplex(far, true)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(guestErr, hostErr, err)
	defer listener.Close()
	program, err = net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
	check(err)
	accepted, err := listener.AcceptTCP()
	check(err, program.SetDeadline(time.Now().Add(time.Minute)))

	s, done := NewServer(), make(chan struct{})
	s.current.Store(guestSide)
	go func() {
		defer close(done)
		s.Relay(accepted, wire.Dial{Host: "a.test", Port: 7})
	}()
	stream, err := hostSide.Accept()
	check(err)
	_, err = wire.ReadRequest(stream, wire.MaxMessage)
	check(err)
	t.Cleanup(func() {
		<-done
		_, _, _ = program.Close(), guestSide.Close(), hostSide.Close()
	})
	return program, wire.NewTunnel(stream)
}

func TestRelayOutlastsAHalfCloseAndALull(t *testing.T) {
	program, host := relayed(t)
	burst := bytes.Repeat([]byte("0123456"), wire.MuxWindowSize/2)
	go func() {
		defer host.Close()
		asked, _ := io.ReadAll(host)
		_, _ = host.Write(asked)
		time.Sleep(300 * time.Millisecond)
		_, _ = host.Write(asked)
	}()
	_, _ = program.Write(burst)
	_ = program.CloseWrite()
	if got, err := io.ReadAll(program); err != nil || !bytes.Equal(got, bytes.Repeat(burst, 2)) {
		t.Errorf("%d bytes came, not %d: %v", len(got), 2*len(burst), err)
	}
}

func TestRelayPassesOnAResetBothWays(t *testing.T) {
	program, host := relayed(t)
	host.Abort()
	if _, err := io.ReadAll(program); err == nil {
		t.Error("the program saw a clean end")
	}
	program, host = relayed(t)
	_, _ = program.SetLinger(0), program.Close()
	if _, err := io.ReadAll(host); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("the host saw %v", err)
	}
}
