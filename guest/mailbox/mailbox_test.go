package mailbox

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func openHost(t *testing.T) (*Box, string) {
	t.Helper()
	dir := t.TempDir()
	host, err := Host(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = host.Close() })
	return host, dir
}

// echo starts a guest that sends back all that it gets, on one stream after another.
func echo(t *testing.T, dir string) {
	guest := Guest(dir)
	t.Cleanup(func() { _ = guest.Close() })
	go func() {
		for {
			s, err := guest.Accept()
			if err != nil {
				return
			}
			_, _ = io.Copy(s, s)
			_ = s.Close()
		}
	}()
}

func dial(t *testing.T, host *Box) io.ReadWriteCloser {
	t.Helper()
	s, err := host.Dial()
	if err != nil {
		t.Fatal(err)
	}
	timer := time.AfterFunc(20*time.Second, func() { _ = s.Close() })
	t.Cleanup(func() { timer.Stop() })
	return s
}

func roundTrip(t *testing.T, s io.ReadWriter, sent []byte, piece func() int) {
	t.Helper()
	go func() {
		for rest := sent; len(rest) > 0; {
			n, err := s.Write(rest[:min(piece(), len(rest))])
			if rest = rest[n:]; err != nil {
				return
			}
		}
	}()
	got := make([]byte, len(sent))
	if _, err := io.ReadFull(s, got); err != nil || !bytes.Equal(got, sent) {
		t.Fatalf("%d bytes came back changed, or not at all: %v", len(sent), err)
	}
}

func bytesIn(dir string) (files int, total int64) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			total += info.Size()
		}
	}
	return len(entries), total
}

func TestBytesCrossUnchangedAndLeaveFewFiles(t *testing.T) {
	host, dir := openHost(t)
	echo(t, dir)
	source := rand.NewChaCha8([32]byte{1})
	sent := make([]byte, 40<<20)
	_, _ = source.Read(sent)
	s, sizes := dial(t, host), rand.New(source)
	roundTrip(t, s, sent, func() int { return 1 << sizes.IntN(23) })
	for i := range 5 * window {
		roundTrip(t, s, []byte{byte(i)}, func() int { return 1 })
	}
	for _, folder := range []string{Out, filepath.Join(In, Letters)} {
		if files, _ := bytesIn(filepath.Join(dir, folder)); files > window {
			t.Errorf("%d files are left in %s", files, folder)
		}
	}
}

func TestANewStreamHasNothingOfTheOld(t *testing.T) {
	host, dir := openHost(t)
	// The host dials many times before the guest is up, which fills the window.
	for range 3 * window {
		_, _ = dial(t, host).Write([]byte("anyone there?"))
		time.Sleep(time.Millisecond)
	}
	echo(t, dir)
	for range 5 {
		s := dial(t, host)
		roundTrip(t, s, []byte("fresh"), func() int { return 2 })
		_, _ = s.Write(make([]byte, 3*maxData)) // Its echo is never read.
	}
}

// connect returns both ends of a new stream.
func connect(t *testing.T, host, guest *Box) (near, far io.ReadWriteCloser) {
	t.Helper()
	near = dial(t, host)
	far, err := guest.Accept()
	if err != nil {
		t.Fatal(err)
	}
	return near, far
}

func TestUnreadDataHoldsUpNothingElse(t *testing.T) {
	host, dir := openHost(t)
	guest := Guest(dir)
	defer guest.Close()
	near, far := connect(t, host, guest)
	// The guest reads none of this.
	if _, err := near.Write(make([]byte, maxAhead)); err != nil {
		t.Fatal(err)
	}
	const size = 2 * window * maxData
	go func() { _, _ = far.Write(make([]byte, size)) }()
	if n, err := io.CopyN(io.Discard, near, size); err != nil {
		t.Fatalf("%d bytes came the other way: %v", n, err)
	}
	near, next := connect(t, host, guest)
	if n, err := far.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the old stream gave %d bytes, %v", n, err)
	}
	go func() { _, _ = io.Copy(next, next) }()
	roundTrip(t, near, []byte("fresh"), func() int { return 5 })
}

func TestAWriterWaitsForTheReaderUntilThatCloses(t *testing.T) {
	host, dir := openHost(t)
	guest := Guest(dir)
	defer guest.Close()
	near, far := connect(t, host, guest)
	time.AfterFunc(8*idlePoll, func() { _ = near.Close() })
	if n, err := far.Write(make([]byte, 2*maxAhead)); err == nil || n > maxAhead || host.Err() != nil {
		t.Errorf("it took %d bytes: %v, and the host has %v", n, err, host.Err())
	}
}

func TestDataCannotBeMadeToPileUp(t *testing.T) {
	host, dir := openHost(t)
	dial(t, host)
	full := letter{session: 1, data: make([]byte, maxData)}.encode()
	for n := range uint64(maxAhead/maxData + 1) {
		if err := outbox(filepath.Join(dir, Out)).post(letterName(n), full); err != nil {
			t.Fatal(err)
		}
	}
	select {
	case <-host.Done():
	case <-time.After(10 * time.Second):
	}
	if !errors.Is(host.Err(), ErrAbuse) {
		t.Errorf("it ended with %v", host.Err())
	}
}

func TestClosingIsSeenAfterTheData(t *testing.T) {
	host, dir := openHost(t)
	guest := Guest(dir)
	defer guest.Close()
	s := dial(t, host)
	peer, _ := guest.Accept()
	_, _ = peer.Write([]byte("last words"))
	_ = peer.Close()
	if got, err := io.ReadAll(s); string(got) != "last words" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	_ = host.Close()
	if _, err := host.Dial(); err == nil {
		t.Error("a closed box can be dialled")
	}
}

func TestAGuestThatDoesNotReadHoldsTheHostBack(t *testing.T) {
	host, dir := openHost(t)
	s, flat := dial(t, host), bytes.Repeat([]byte{0xd8, 0x78, 0, 0xff}, 10*maxData)
	time.AfterFunc(time.Second, func() { _ = s.Close() })
	n, err := s.Write(flat)
	if err == nil || n > (window+1)*maxData {
		t.Errorf("it took %d bytes: %v", n, err)
	}
	// Pixels of one colour stand for a screen.
	if files, size := bytesIn(filepath.Join(dir, In, Letters)); files > window || size > int64(n/100) {
		t.Errorf("%d bytes became %d files of %d bytes", n, files, size)
	}
}

func TestWhatNoHonestGuestWritesEndsTheBox(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	if err := os.WriteFile(outside, letter{session: 1, data: []byte("the host's own")}.encode(), 0o600); err != nil {
		t.Fatal(err)
	}
	first := func(content []byte) func(string) error {
		return func(out string) error { return outbox(out).post(letterName(0), content) }
	}
	for name, write := range map[string]func(out string) error{
		"a link":                 func(out string) error { return os.Symlink(outside, filepath.Join(out, letterName(0))) },
		"a folder":               func(out string) error { return os.Mkdir(filepath.Join(out, letterName(0)), 0o700) },
		"a large file":           first(make([]byte, maxLetter+1)),
		"one that unpacks large": first(letter{session: 1, data: make([]byte, 2*maxData)}.encode()),
		"a false receipt":        first(letter{read: 1000}.encode()),
		"a receipt for no data":  first(letter{session: 1, taken: 1}.encode()),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host, dir := openHost(t)
			s := dial(t, host)
			if err := write(filepath.Join(dir, Out)); err != nil {
				t.Skip(err) // Windows lets few users make links.
			}
			if got, _ := io.ReadAll(s); len(got) > 0 || !errors.Is(host.Err(), ErrAbuse) {
				t.Errorf("read %.20q, and ended with %v", got, host.Err())
			}
		})
	}
}

func TestReceiptsCannotBeMadeToPileUp(t *testing.T) {
	host, dir := openHost(t)
	for n := uint64(0); n < 20*maxUnread*receiptAfter && host.Err() == nil; n++ {
		_ = outbox(filepath.Join(dir, Out)).post(letterName(n), letter{}.encode())
		time.Sleep(100 * time.Microsecond)
	}
	if files, _ := bytesIn(filepath.Join(dir, In, Letters)); files > maxUnread || !errors.Is(host.Err(), ErrAbuse) {
		t.Errorf("%d receipts, and it ended with %v", files, host.Err())
	}
}

func TestALetterMayArriveInParts(t *testing.T) {
	host, dir := openHost(t)
	s := dial(t, host)
	whole, path := letter{session: 1, closed: true, data: []byte("late")}.encode(), filepath.Join(dir, Out, letterName(0))
	_ = os.WriteFile(path, whole[:len(whole)-2], 0o600)
	time.Sleep(4 * idlePoll)
	_ = os.WriteFile(path, whole, 0o600)
	if got, err := io.ReadAll(s); string(got) != "late" {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(letter{session: 3, read: 7, taken: 9, closed: true, data: []byte("hello")}.encode())
	f.Add([]byte{version})
	f.Fuzz(func(t *testing.T, file []byte) {
		l, err := decode(file)
		if err != nil {
			return
		}
		again, err := decode(l.encode())
		if err != nil || len(l.data) > maxData || !bytes.Equal(again.data, l.data) || again.session != l.session || again.read != l.read || again.taken != l.taken {
			t.Errorf("%+v became %+v, %v", l, again, err)
		}
	})
}
