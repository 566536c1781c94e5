package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"belljar/app/client"
)

// bulkPort is where guest/bulk.py listens.
const bulkPort = 7000

// measureForward takes turns between the bare stream and a forward, so that both
// meet the same load.
func measureForward(ctx context.Context, l *lab) ([]Result, error) {
	if err := l.copyScripts(ctx); err != nil {
		return nil, err
	}
	server, err := l.ExecBackground(ctx, l.id, client.ExecRequest{Command: fmt.Sprint("python3 bulk.py ", fileMiB)})
	if err != nil {
		return nil, err
	}
	defer func() { _ = l.StopProcess(ctx, l.id, server.ID) }()
	forward, err := l.Forward(ctx, l.id, client.ForwardRequest{Port: bulkPort})
	if err != nil {
		return nil, err
	}
	if err := until(ctx, "the guest's server", func() (bool, error) { return talk(forward.Address, fetchBulk) == nil, nil }); err != nil {
		return nil, err
	}
	var to, from, rawTo, rawFrom []float64
	for range fileRounds {
		raw, rawErr := l.SpeedTest(ctx, l.id)
		in, inErr := throughput(func() error { return talk(forward.Address, sendBulk) })
		out, outErr := throughput(func() error { return talk(forward.Address, fetchBulk) })
		if err := errors.Join(rawErr, inErr, outErr); err != nil {
			return nil, err
		}
		to, from, rawTo, rawFrom = append(to, in), append(from, out), append(rawTo, raw.ToGuest), append(rawFrom, raw.FromGuest)
	}
	return []Result{
		share("forward_to_guest_vs_stream", median(to), median(rawTo), 0.7),
		share("forward_from_guest_vs_stream", median(from), median(rawFrom), 0.7),
	}, nil
}

func talk(address string, with func(conn net.Conn, block []byte) error) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	return errors.Join(conn.SetDeadline(time.Now().Add(patience)), with(conn, make([]byte, 1<<20)))
}

func sendBulk(conn net.Conn, block []byte) error {
	_, err := io.WriteString(conn, "r")
	for i := 0; i < fileMiB && err == nil; i++ {
		_, err = conn.Write(block)
	}
	if err == nil {
		_, err = io.ReadFull(conn, block[:1])
	}
	return err
}

func fetchBulk(conn net.Conn, block []byte) error {
	_, err := io.WriteString(conn, "s")
	for i := 0; i < fileMiB && err == nil; i++ {
		_, err = io.ReadFull(conn, block)
	}
	return err
}
