package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var secret = []byte("per-boot secret")

// stale is a stream with bytes from an earlier session waiting on it.
type stale struct {
	io.Reader
	io.WriteCloser
}

func pair(t interface {
	Fatal(...any)
	Cleanup(func())
},
) (host, guest net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	host, dialErr := net.Dial("tcp", listener.Addr().String())
	guest, err = listener.Accept()
	if err := errors.Join(dialErr, err); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = host.Close(), guest.Close() })
	return host, guest
}

// rubbish mixes noise with whole and cut records of earlier handshakes.
func rubbish(t *rapid.T, label string) io.Reader {
	piece := rapid.OneOf(rapid.SliceOfN(rapid.Byte(), 0, 5000), rapid.Custom(func(t *rapid.T) []byte {
		old := record{kind: rapid.ByteRange(hello, start).Draw(t, "kind"), version: Version, nonce: [nonceSize]byte{1}}
		if old.kind == start {
			old.nonce[1] = 1 // Its hello was answered before the stream broke.
		}
		return old.encode(secret)[:rapid.SampledFrom([]int{1, len(magic), signedSize, recordSize}).Draw(t, "cut")]
	}))
	return bytes.NewReader(bytes.Join(rapid.SliceOfN(piece, 0, 6).Draw(t, label), nil))
}

func TestTheHandshakeSkipsStaleBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		host, guest := pair(t)
		toGuest := io.MultiReader(rubbish(t, "to the guest"), guest)
		go func() {
			if conn, err := Answer(stale{toGuest, guest}, secret); err == nil {
				_, _ = io.Copy(conn, conn)
			}
		}()
		_ = host.SetDeadline(time.Now().Add(time.Minute))
		conn, err := Greet(stale{io.MultiReader(rubbish(t, "to the host"), host), host}, secret)
		if err != nil || conn.PeerVersion != Version {
			t.Fatalf("%+v, %v", conn, err)
		}
		_, _ = conn.Write([]byte("first"))
		if got, err := io.ReadAll(io.LimitReader(conn, 5)); string(got) != "first" {
			t.Fatalf("the session began with %q, %v", got, err)
		}
	})
}

func TestAWrongSecretGetsNoAnswer(t *testing.T) {
	var said bytes.Buffer
	hellos := bytes.NewReader(record{kind: hello, nonce: [nonceSize]byte{1}}.encode([]byte("wrong")))
	if _, err := Answer(stale{hellos, nopCloser{&said}}, secret); err == nil || said.Len() > 0 {
		t.Errorf("it said %q, and ended with %v", &said, err)
	}
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func TestEndlessRubbishIsAProtocolError(t *testing.T) {
	if _, err := Greet(stale{zeros{}, nopCloser{io.Discard}}, secret); !errors.Is(err, ErrProtocol) {
		t.Errorf("got %v", err)
	}
}

// The daemon must go on speaking to the agents of earlier versions.
func TestMessagesKeepTheirForm(t *testing.T) {
	for want, value := range map[string]any{
		`{"secret":"AQ==","width":2,"height":3}`: Boot{Secret: []byte{1}, Width: 2, Height: 3},
		`{"unix_nano":1,"env":null}`:             Configure{UnixNano: 1},
		`{"kind":"key","x":1,"y":2,"button":"left","down":true,"keysym":3,"exact":true,"text":"t","ms":4}`:                Input{InputKey, 1, 2, Left, true, 3, true, "t", 4},
		`{"id":1,"title":"t","x":2,"y":3,"width":4,"height":5,"focused":true}`:                                            Window{1, "t", 2, 3, 4, 5, true},
		`{"id":1,"action":"move","x":2,"y":3,"width":4,"height":5}`:                                                       WindowChange{1, WindowMove, 2, 3, 4, 5},
		`{"command":"c","argv":["a"],"cwd":"d","env":{"k":"v"},"stdin":"AQ==","timeout_ms":1,"root":true,"max_output":2}`: Exec{Command: "c", Argv: []string{"a"}, Cwd: "d", Env: map[string]string{"k": "v"}, Stdin: []byte{1}, TimeoutMS: 1, Root: true, MaxOutput: 2},
		`{"running":true,"exit":{"code":1,"timed_out":true,"truncated":true},"stdout":"AQ==","stderr":"Ag=="}`:            Process{true, Exit{1, true, true}, []byte{1}, []byte{2}, false},
		`{"path":"p","offset":1,"length":2}`:                                                                              Read{"p", 1, 2},
		`{"path":"p","entries":[{"name":"n","type":"file","size":1,"mode":2,"unix_nano":3}],"truncated":true}`:            Listing{"p", []FileInfo{{"n", "file", 1, 2, 3}}, true},
	} {
		if got, _ := json.Marshal(value); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	var call bytes.Buffer
	_ = WriteRequest(&call, OpStat, Path{"p"})
	_ = WriteResponse(&call, nil, Errorf(Denied, "no"))
	if want := "\x01\x00\x00\x00\x00\x00\x00\x21" + `{"op":"stat","args":{"path":"p"}}` + "\x01\x00\x00\x00\x00\x00\x00\x2a" + `{"error":{"kind":"denied","message":"no"}}`; call.String() != want {
		t.Errorf("got %q", &call)
	}
}

func FuzzReadResponse(f *testing.F) {
	f.Add([]byte("\x01\x00\x00\x00\x00\x00\x00\x0c{\"result\":1}"))
	f.Add([]byte("\x01\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		in := bytes.NewReader(data)
		_ = ReadResponse(in, 64, new(any))
		if used := len(data) - in.Len(); used > HeaderSize+64 {
			t.Errorf("it read %d bytes", used)
		}
	})
}

func FuzzScan(f *testing.F) {
	f.Add(record{kind: welcome}.encode(secret))
	f.Fuzz(func(t *testing.T, data []byte) {
		budget := maxRubbish
		if r, err := scan(bufio.NewReader(bytes.NewReader(data)), secret, &budget); err == nil && !bytes.Contains(data, r.encode(secret)) {
			t.Errorf("it made up %+v", r)
		}
	})
}
