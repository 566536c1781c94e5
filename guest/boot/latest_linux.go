package boot

import (
	"io"
	"sync"
)

// acceptLatest closes each stream as soon as another arrives. A restored guest
// may never be told that its connection has gone, and would wait on it for good.
func acceptLatest(accept func() (io.ReadWriteCloser, error)) func() (io.ReadWriteCloser, error) {
	streams := make(chan io.ReadWriteCloser)
	var failure error
	listen := sync.OnceFunc(func() {
		go func() {
			defer close(streams)
			var last, next io.ReadWriteCloser
			for ; ; last = next {
				if next, failure = accept(); failure != nil {
					return
				}
				if last != nil {
					_ = last.Close()
				}
				streams <- next
			}
		}()
	})
	return func() (io.ReadWriteCloser, error) {
		listen()
		if stream, ok := <-streams; ok {
			return stream, nil
		}
		return nil, failure
	}
}
