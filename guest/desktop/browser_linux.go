package desktop

import (
	"io"
	"net"
	"strings"
	"time"

	"belljar/guest/account"
	"belljar/guest/files"
)

// The running Chromium listens for the command lines of later ones.
const (
	browserSocket  = account.Home + "/.config/chromium/SingletonSocket"
	handOverBytes  = 32 << 10
	handOverAnswer = "ACK"
)

// handOver gives a command line to the running browser, as a second Chromium would
// after the time that it takes to start. It reports whether the browser took it.
func handOver(argv []string) bool {
	message, ok := handOverMessage(argv)
	if !ok {
		return false
	}
	var conn *net.UnixConn
	err := files.AsUser(func() (err error) {
		conn, err = net.DialUnix("unix", nil, &net.UnixAddr{Name: browserSocket})
		return err
	})
	if err != nil {
		return false
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(appPatience))
	if _, err := io.WriteString(conn, message); err != nil || conn.CloseWrite() != nil {
		return false
	}
	answer := make([]byte, len(handOverAnswer))
	_, err = io.ReadFull(conn, answer)
	return err == nil && string(answer) == handOverAnswer
}

// handOverMessage refuses an argument that the browser would cut short, or take for two.
func handOverMessage(argv []string) (string, bool) {
	message := strings.Join(append([]string{"START", account.Home}, argv...), "\x00")
	return message, len(message) < handOverBytes && strings.Count(message, "\x00") == len(argv)+1
}
