package bench

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"belljar/app/client"
	"belljar/app/pause"
)

const (
	convertRounds = 5
	tenfold       = 10
	// nearTar is the ratio of a conversion that takes one and a half times as long as tar.
	nearTar = 0.66
	// flat allows for when the garbage happens to be collected.
	flat = 0.9
)

// measureImages deletes the lab's sandbox.
func measureImages(ctx context.Context, l *lab) (results []Result, err error) {
	for _, measure := range []func(context.Context, *lab) ([]Result, error){measureConversion, measureForward, measureRecipe} {
		found, err := measure(ctx, l)
		if err != nil {
			return nil, err
		}
		results = append(results, found...)
	}
	return results, nil
}

// measureConversion takes turns between the daemon and tar, each with the layers
// already on the store's disk. Only the daemon also checksums and flushes what it writes.
func measureConversion(ctx context.Context, l *lab) ([]Result, error) {
	dir, err := os.MkdirTemp(l.options.Images, "bench-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	l.say("Making layers", 5)
	r, err := startRegistry(ctx, dir, tenfold, 1)
	if err != nil {
		return nil, err
	}
	defer r.server.Close()
	larger, err := startRegistry(ctx, dir, 1, tenfold)
	if err != nil {
		return nil, err
	}
	defer larger.server.Close()

	l.say("Converting an image", 15)
	var ours, tars, peaks []float64
	for range convertRounds {
		ms, peak, err := l.convert(ctx, r.reference(1))
		tar, tarErr := untar(ctx, filepath.Join(dir, "tree"), r.layers[:1])
		if err := cmp.Or(err, tarErr); err != nil {
			return nil, err
		}
		ours, tars, peaks = append(ours, ms), append(tars, tar), append(peaks, peak)
	}
	results := []Result{faster("convert_image_vs_tar", median(ours), median(tars), nearTar)}
	l.say("Converting two of ten times the size", 25)
	// The table of a disk's names and inodes is in memory until its end, so more files have no target.
	for _, large := range []struct {
		name         string
		from         *layerRegistry
		memoryTarget float64
	}{{"convert_10x_bytes", larger, flat}, {"convert_10x_files", r, 0}} {
		ms, peak, err := l.convert(ctx, large.from.reference(len(large.from.layers)))
		tar, tarErr := untar(ctx, filepath.Join(dir, "tree"), large.from.layers)
		if err := cmp.Or(err, tarErr); err != nil {
			return nil, err
		}
		results = append(results, faster(large.name+"_vs_tar", ms, tar, nearTar),
			compare(large.name+"_memory", "MB", peak, median(peaks), median(peaks)/peak, large.memoryTarget))
	}
	return results, nil
}

// convert pulls an image and removes it. It returns the time from the end of the
// download, and the most memory that the daemon had.
func (l *lab) convert(ctx context.Context, reference string) (ms, peakMB float64, err error) {
	pulling, pulled := context.WithCancel(ctx)
	peak := make(chan uint64)
	go func() {
		var most uint64
		for pause.For(pulling, 20*time.Millisecond) == nil {
			if memory, err := l.daemon.MemoryInfoWithContext(ctx); err == nil {
				most = max(most, memory.RSS)
			}
		}
		peak <- most
	}()
	began := time.Now()
	img, err := l.PullImage(ctx, client.PullRequest{Reference: reference}, func(p client.Progress) {
		if strings.HasPrefix(p.Step, "Unpacking") {
			began = time.Now()
		}
	})
	ms = millisecondsSince(began)
	pulled()
	if peakMB = float64(<-peak) / 1e6; err != nil {
		return 0, 0, err
	}
	return ms, peakMB, l.RemoveImage(ctx, img.Digest)
}

func untar(ctx context.Context, dir string, layers []string) (ms float64, err error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	began := time.Now()
	for _, layer := range layers {
		if out, err := exec.CommandContext(ctx, "tar", "-xzf", layer, "-C", dir).CombinedOutput(); err != nil {
			return 0, fmt.Errorf("tar: %w: %s", err, out)
		}
	}
	return millisecondsSince(began), nil
}
