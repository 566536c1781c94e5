package agent

import (
	"bufio"
	"io"

	"belljar/guest/wire"
)

// maxIntroduction is far more than a wire.Boot takes.
const maxIntroduction = 4096

// ServeIntroduced answers one session on a stream whose first line is a wire.Boot,
// and closes it. It is for a stream that nobody but the host can open. A secret
// that the host has renewed wins over the line's.
//
// The session ends the one before it, as a restored guest may never be told that
// its stream has gone. A stream that the host gave up before it arrived ends none.
func (s *Server) ServeIntroduced(stream io.ReadWriteCloser) error {
	defer stream.Close()
	in := bufio.NewReaderSize(stream, maxIntroduction)
	line, err := in.ReadSlice('\n')
	if err != nil {
		return err
	}
	var boot wire.Boot
	if err := wire.Decode(line, &boot); err != nil {
		return err
	}
	if renewed := s.secret.Load(); renewed != nil {
		boot.Secret = *renewed
	}
	conn, err := wire.Answer(&wire.Conn{Reader: in, WriteCloser: stream}, boot.Secret)
	if err != nil {
		return err
	}
	if last := s.introduced.Swap(&stream); last != nil {
		_ = (*last).Close()
	}
	defer s.introduced.CompareAndSwap(&stream, nil)
	s.ServeSession(conn)
	return nil
}
