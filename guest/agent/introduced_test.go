package agent

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"belljar/guest/wire"
)

func TestTheFirstLineSetsTheSecret(t *testing.T) {
	boot, _ := json.Marshal(wire.Boot{Secret: []byte("this boot's")})
	for secret, want := range map[string]bool{"this boot's": true, "another": false} {
		host, guest := net.Pipe()
		go func() { _ = NewServer().ServeIntroduced(guest) }()
		if !want {
			_ = host.SetDeadline(time.Now().Add(300 * time.Millisecond))
		}
		_, _ = fmt.Fprintf(host, "%s\n", boot)
		if _, err := wire.Greet(host, []byte(secret)); (err == nil) != want {
			t.Errorf("with the secret %q: %v", secret, err)
		}
		_ = host.Close()
	}
}

func TestOnlyAGreetedStreamEndsTheOneBeforeIt(t *testing.T) {
	s := NewServer()
	dial := func() (host net.Conn, ended chan struct{}) {
		host, guest := net.Pipe()
		t.Cleanup(func() { _ = host.Close() })
		ended = make(chan struct{})
		go func() {
			defer close(ended)
			_ = s.ServeIntroduced(guest)
		}()
		return host, ended
	}
	greet := func() (ping func() error, ended chan struct{}) {
		host, ended := dial()
		_, _ = io.WriteString(host, `{"secret":"c2VjcmV0"}`+"\n")
		conn, err := wire.Greet(host, []byte("secret"))
		if err != nil {
			t.Fatal(err)
		}
		session, _ := wire.Multiplex(conn, true)
		return func() error { _, err := session.Ping(); return err }, ended
	}
	ping, ended := greet()
	late, dropped := dial()
	_ = late.Close()
	<-dropped
	if err := ping(); err != nil {
		t.Fatalf("a stream that was given up ended the session: %v", err)
	}
	ping, _ = greet()
	select {
	case <-ended:
	case <-time.After(10 * time.Second):
		t.Error("the session from before the restore goes on")
	}
	if err := ping(); err != nil {
		t.Error(err)
	}
}
