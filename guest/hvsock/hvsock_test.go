package hvsock

import (
	"fmt"
	"net"
	"testing"

	"belljar/guest/wire"
)

func TestTheAgentLearnsItsSecretFromTheHost(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		boot, accept, err := Serve(listener)
		for err == nil {
			stream, acceptErr := accept()
			if err = acceptErr; err == nil {
				_, _ = wire.Answer(stream, boot.Secret)
				_ = stream.Close()
			}
		}
	}()
	const good = `{"secret":"c2VjcmV0"}`
	for _, line := range []string{"rubbish", "{}", good, good} {
		conn, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		_, _ = fmt.Fprintln(conn, line)
		if _, err := wire.Greet(conn, []byte("secret")); (err == nil) != (line == good) {
			t.Errorf("after %s: %v", line, err)
		}
		_ = conn.Close()
	}
}
