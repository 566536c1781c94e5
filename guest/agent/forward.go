package agent

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"time"

	"belljar/guest/wire"
)

// Forward has another Server handle a call, on a stream that open gives.
func Forward(s *Server, op wire.Op, open func() (net.Conn, error)) {
	Stream(s, op, func(c *Call, args json.RawMessage) error {
		other, err := open()
		if err != nil {
			return err
		}
		defer other.Close()
		err = wire.WriteRequest(other, op, args)
		go func() {
			_, _ = io.Copy(other, c) // Either side may end it.
			c.Abandon()
			_ = other.SetDeadline(time.Unix(1, 0))
		}()
		var result json.RawMessage
		if err == nil {
			err = wire.ReadResponse(other, wire.MaxMessage, &result)
		}
		if _, answered := errors.AsType[*wire.Error](err); answered {
			return err
		} else if err != nil {
			return wire.Errorf(wire.NotReady, "The sandbox's desktop went away.")
		}
		if err := c.Answer(result); err != nil {
			return err
		}
		_, err = io.Copy(c, other)
		return err
	})
}
