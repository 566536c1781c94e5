package agent

import (
	"encoding/json"
	"fmt"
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
