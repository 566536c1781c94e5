package guestlink_test

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/yamux"

	"belljar/app/fault"
	"belljar/app/guestlink"
	"belljar/app/guestlink/guesttest"
	"belljar/guest/wire"
)

// dialling returns a link with the given cap on calls, and the guest's end of it.
func dialling(t *testing.T, calls int) (*guestlink.Link, *yamux.Session) {
	t.Helper()
	sessions := make(chan *yamux.Session, 1)
	link := guestlink.New(func(context.Context) (io.ReadWriteCloser, error) {
		host, guest := net.Pipe()
		go func() {
			if conn, err := wire.Answer(guest, nil); err == nil {
				session, _ := wire.Multiplex(conn, false)
				sessions <- session
			}
		}()
		return host, nil
	}, nil)
	link.LimitCalls(calls)
	t.Cleanup(func() { link.Close(fault.New(fault.NotReady, "The test is over.")) })
	if _, err := link.Connect(t.Context()); err != nil {
		t.Fatal(err)
	}
	return link, <-sessions
}

func TestDialsAreCheckedAndCapped(t *testing.T) {
	link, guest := dialling(t, 1)
	link.HandleDials(func() int { return 2 }, func(ctx context.Context, _ wire.Dial, conn *wire.Tunnel) {
		_, _ = conn.Write([]byte{1})
		<-ctx.Done()
	})
	for i, dial := range []struct {
		port int
		want error
	}{{80, nil}, {65536, syscall.ECONNRESET}, {80, nil}, {80, syscall.ECONNRESET}} {
		stream, err := guest.Open()
		if err != nil {
			t.Fatal(err)
		}
		_ = wire.WriteRequest(stream, wire.OpDial, wire.Dial{Host: "a.test", Port: dial.port})
		if _, err := wire.NewTunnel(stream).Read(make([]byte, 1)); !errors.Is(err, dial.want) {
			t.Errorf("dial %d gave %v", i, err)
		}
		time.Sleep(100 * time.Millisecond) // A refused one gives its place back.
	}
}

func TestRefusedStreamsAreBoundedByTheLinksOwnCap(t *testing.T) {
	for calls, stopped := range map[int]bool{1: true, 1000: false} {
		link, guest := dialling(t, calls)
		for range 700 {
			if stream, err := guest.Open(); err == nil {
				_, _ = io.ReadAll(stream)
			}
		}
		if (link.Err() != nil) != stopped {
			t.Errorf("with %d calls: %v", calls, link.Err())
		}
	}
}

func TestAGuestIsToldOnlyWhatItLacks(t *testing.T) {
	calls := make(chan wire.Op, 16)
	var trusted atomic.Pointer[string]
	trusted.Store(new(""))
	link := guesttest.Connect(t, func(c guesttest.Call) {
		calls <- c.Request.Op
		var told wire.Network
		_ = wire.Decode(c.Request.Args, &told)
		if c.Request.Op == wire.OpNetwork {
			trusted.Store(&told.Trust)
		}
		c.Answer(told.Trust == *trusted.Load())
	})
	all, ports := []wire.Op{wire.OpKnownNetwork, wire.OpNetwork}, []int{80}
	for i, step := range []struct {
		network wire.Network
		env     map[string]string
		want    []wire.Op
	}{
		{wire.Network{}, map[string]string{"A": "1"}, append(all, wire.OpConfigure)},
		{wire.Network{}, map[string]string{"A": "1"}, nil},
		{wire.Network{HostPorts: ports}, map[string]string{}, []wire.Op{wire.OpKnownNetwork, wire.OpConfigure}},
		{wire.Network{HostPorts: ports, BrowserDebugging: true}, map[string]string{}, all},
		{wire.Network{HostPorts: ports, BrowserDebugging: true, CA: []byte("other")}, map[string]string{}, all},
	} {
		if err := errors.Join(link.SetNetwork(t.Context(), step.network), link.SetEnv(t.Context(), step.env)); err != nil {
			t.Fatal(err)
		}
		var got []wire.Op
		for len(calls) > 0 {
			got = append(got, <-calls)
		}
		if got = slices.Compact(got); !slices.Equal(got, step.want) {
			t.Errorf("step %d: got %v, want %v", i, got, step.want)
		}
	}
}
