package wire

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"
)

// streams are the two ends of one call.
func streams(t *testing.T) (near, far net.Conn) {
	t.Helper()
	a, b := net.Pipe()
	guest, guestErr := Multiplex(a, false)
	host, hostErr := Multiplex(b, true)
	if err := errors.Join(guestErr, hostErr); err != nil {
		t.Fatal(err)
	}
	hang := time.AfterFunc(time.Minute, func() { _ = a.Close() })
	t.Cleanup(func() { _, _, _ = hang.Stop(), guest.Close(), host.Close() })
	near, nearErr := guest.Open()
	far, farErr := host.Accept()
	if err := errors.Join(nearErr, farErr); err != nil {
		t.Fatal(err)
	}
	return near, far
}

func tunnels(t *testing.T) (near, far *Tunnel) {
	a, b := streams(t)
	return NewTunnel(a), NewTunnel(b)
}

func TestATunnelHalfClosesAndDeliversAfterClose(t *testing.T) {
	near, far := tunnels(t)
	sent := bytes.Repeat([]byte("0123456"), MuxWindowSize/2)
	go func() {
		all, _ := io.ReadAll(far)
		_, _ = far.Write(all)
		_ = far.Close()
	}()
	_, err := near.Write(sent)
	if err := errors.Join(err, near.CloseWrite()); err != nil {
		t.Fatal(err)
	}
	if _, err := near.Write(sent); err == nil {
		t.Error("it took a write after its end")
	}
	if got, err := io.ReadAll(near); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("%d of %d bytes came back: %v", len(got), len(sent), err)
	}
	near.AwaitClose()
	_ = near.Close()
	<-near.Done()
	<-far.Done()
}

func TestACutTunnelNeverLooksWhole(t *testing.T) {
	near, far := tunnels(t)
	_, _ = far.Write([]byte("half"))
	far.Abort()
	if got, err := io.ReadAll(near); string(got) != "half" || !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("%q, %v", got, err)
	}
}

func TestADeadlineWithinAHeaderLosesNothing(t *testing.T) {
	raw, stream := streams(t)
	tunnel := NewTunnel(stream)
	_, _ = raw.Write([]byte{byte(FrameData), 0})
	_ = tunnel.SetReadDeadline(time.Now().Add(30 * time.Millisecond))
	if _, err := tunnel.Read(make([]byte, 9)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal(err)
	}
	_ = tunnel.SetReadDeadline(time.Time{})
	_, _ = raw.Write([]byte{0, 0, 0, 0, 0, 2, 'o', 'k', byte(FrameEnd), 0, 0, 0, 0, 0, 0, 0})
	if got, err := io.ReadAll(tunnel); string(got) != "ok" || err != nil {
		t.Errorf("%q, %v", got, err)
	}
}

func TestCloseEndsABlockedReadAndWrite(t *testing.T) {
	near, _ := tunnels(t)
	errs := make(chan error)
	go func() { _, err := near.Read(make([]byte, 1)); errs <- err }()
	go func() { _, err := near.Write(make([]byte, 2*MuxWindowSize)); errs <- err }()
	time.Sleep(30 * time.Millisecond)
	_ = near.Close()
	for range 2 {
		if err := <-errs; !errors.Is(err, net.ErrClosed) {
			t.Error(err)
		}
	}
	<-near.Done()
}

// recorded is a stream that gives the same bytes whatever is written to it.
type recorded struct {
	net.Conn
	from io.Reader
}

func (r recorded) Read(p []byte) (int, error) { return r.from.Read(p) }

func FuzzTunnel(f *testing.F) {
	f.Add([]byte{byte(FrameData), 0, 0, 0, 0, 0, 0, 1, 'a', byte(FrameEnd), 0, 0, 0, 0, 0, 0, 0})
	f.Add([]byte{byte(FrameData), 0, 0, 0, 255, 255, 255, 255})
	f.Add([]byte{byte(FrameClose), 0, 0, 0, 0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, data []byte) {
		want, err := io.ReadAll(NewTunnel(recorded{from: bytes.NewReader(data)}))
		var got bytes.Buffer
		for tunnel, err := NewTunnel(recorded{from: bytes.NewReader(data)}), error(nil); err == nil; {
			var parts net.Buffers
			parts, err = tunnel.ReadFrames(make([]byte, 1+len(data)%9))
			_, _ = parts.WriteTo(&got)
		}
		if !bytes.Equal(got.Bytes(), want) {
			t.Errorf("ReadFrames gave %q and Read %q", &got, want)
		}
		if err == nil && !bytes.Contains(data, []byte{byte(FrameEnd), 0, 0, 0, 0, 0, 0, 0}) {
			t.Error("it ended cleanly with no FrameEnd")
		}
	})
}
