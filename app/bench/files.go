package bench

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"time"

	"belljar/app/pause"
)

const (
	fileMiB    = 200
	fileRounds = 5
)

// measureFiles takes turns between the bare stream and a file, so that both
// meet the same load.
func measureFiles(ctx context.Context, l *lab) ([]Result, error) {
	content, back := make([]byte, fileMiB<<20), make([]byte, fileMiB<<20)
	_, _ = rand.Read(content)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	growth := l.watchGrowth(ctx)
	var put, get, rawPut, rawGet []float64
	for range fileRounds {
		raw, err := l.SpeedTest(ctx, l.id)
		if err != nil {
			return nil, err
		}
		in, putErr := throughput(func() error { return l.WriteFile(ctx, l.id, "large", bytes.NewReader(content)) })
		clear(back)
		out, getErr := throughput(func() error { return l.download(ctx, "large", back) })
		if err = errors.Join(putErr, getErr, l.Remove(ctx, l.id, "large")); err == nil && !bytes.Equal(back, content) {
			err = errors.New("the file came back changed")
		}
		if err != nil {
			return nil, err
		}
		put, get, rawPut, rawGet = append(put, in), append(get, out), append(rawPut, raw.ToGuest), append(rawGet, raw.FromGuest)
	}
	grown, err := growth()
	return []Result{
		share("file_put_vs_stream", median(put), median(rawPut), 0.5),
		share("file_get_vs_stream", median(get), median(rawGet), 0.5),
		under("file_daemon_growth", "MB", grown, 50),
	}, err
}

func throughput(move func() error) (float64, error) {
	began := time.Now()
	err := move()
	return fileMiB / time.Since(began).Seconds(), err
}

func (l *lab) download(ctx context.Context, path string, into []byte) error {
	content, err := l.ReadFile(ctx, l.id, path)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.ReadFull(content, into)
	return err
}

// watchGrowth samples the daemon's memory until stop, which returns how far
// it rose above the first sample.
func (l *lab) watchGrowth(ctx context.Context) (stop func() (float64, error)) {
	first, err := l.memoryMB(ctx)
	peak := first
	watch, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for err == nil && pause.For(watch, 50*time.Millisecond) == nil {
			var now float64
			now, err = l.memoryMB(ctx)
			peak = max(peak, now)
		}
	}()
	return func() (float64, error) {
		cancel()
		<-done
		return peak - first, err
	}
}
