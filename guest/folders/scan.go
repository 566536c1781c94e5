package folders

import (
	"bufio"
	"path"

	"belljar/guest/agent"
	"belljar/guest/wire"
)

// scan lists files, and from then on watches the folders that it met.
func (s *service) scan(c *agent.Call, req wire.Select) error {
	c.Context() // So that writes fail once the host has had enough.
	if err := c.Answer(nil); err != nil {
		return err
	}
	sc := scanner{out: bufio.NewWriterSize(c, 64<<10), root: req.Root, watcher: s.watcher}
	return s.AsUser(func() error {
		for _, p := range req.Paths {
			if err := sc.walk(path.Join(s.Home, req.Root, p), p); err != nil {
				return err
			}
		}
		return finish(sc.out)
	})
}

func finish(out *bufio.Writer) error {
	if err := wire.WriteEntry(out, wire.Entry{}); err != nil {
		return err
	}
	return out.Flush()
}

type scanner struct {
	out     *bufio.Writer
	root    string
	watcher *watcher
}
