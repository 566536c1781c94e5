package qemu

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"belljar/hypervisor/disk"
)

// mirrorName is both the job that copies the disk, and the file that it writes.
const mirrorName = "copy"

type mirrorStatus struct {
	Status string `json:"status"`
	Done   int64  `json:"current-progress"`
	Error  string `json:"error"`
}

// startMirror copies the disk while the guest runs, and keeps the copy in step
// from then on.
func (m *savable) startMirror(ctx context.Context, path string) error {
	var nodes []struct {
		Name  string `json:"node-name"`
		Image struct {
			Size int64 `json:"virtual-size"`
		} `json:"image"`
	}
	if err := m.monitor.ask(ctx, "query-named-block-nodes", arguments{"flat": true}, &nodes); err != nil {
		return err
	}
	var size int64
	for _, node := range nodes {
		if node.Name == scratchNode {
			size = node.Image.Size
		}
	}
	if err := disk.EnsureRaw(path, size); err != nil {
		return err
	}
	err := m.monitor.ask(ctx, "blockdev-add", arguments{
		"driver": "file", "node-name": mirrorName, "filename": path, "discard": "unmap", "detect-zeroes": "unmap",
		"cache": arguments{"no-flush": true}, // The guest must not wait for that.
	}, nil)
	if err == nil {
		err = m.monitor.ask(ctx, "blockdev-mirror", arguments{
			"job-id": mirrorName, "device": scratchNode, "target": mirrorName, "sync": "full", "auto-dismiss": false,
		}, nil)
	}
	if err != nil {
		return err
	}
	// A guest that never stops writing keeps the job from being ready, so one
	// pass has to do. The rest is copied once the guest is halted.
	return m.awaitMirror(ctx, func(s mirrorStatus) bool { return s.Status == "ready" || s.Done >= size })
}

// finishMirror leaves the copy equal to the disk of a halted guest.
func (m *savable) finishMirror(ctx context.Context) error {
	if err := m.awaitMirror(ctx, func(s mirrorStatus) bool { return s.Status == "ready" }); err != nil {
		return err
	}
	// To cancel a job that is ready completes it, without moving the guest to the copy.
	if err := m.monitor.ask(ctx, "block-job-cancel", arguments{"device": mirrorName}, nil); err != nil {
		return err
	}
	return m.awaitMirror(ctx, func(s mirrorStatus) bool { return s.Status == "concluded" })
}

func (m *savable) awaitMirror(ctx context.Context, reached func(mirrorStatus) bool) error {
	return poll(ctx, func() (bool, error) {
		var jobs []mirrorStatus
		switch err := m.monitor.ask(ctx, "query-jobs", nil, &jobs); {
		case err != nil:
			return true, err
		case len(jobs) != 1:
			return true, errors.New("QEMU is not copying the disk")
		case strings.Contains(jobs[0].Error, "No space left"), strings.Contains(jobs[0].Error, "quota"):
			return true, fmt.Errorf("copying the disk: %w", syscall.ENOSPC)
		case jobs[0].Error != "" && jobs[0].Status == "concluded":
			return true, errors.New("copying the disk: " + jobs[0].Error)
		}
		return reached(jobs[0]), nil
	})
}

// dropMirror undoes as much of startMirror as was done.
func (m *savable) dropMirror(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	_ = m.monitor.ask(ctx, "job-cancel", arguments{"id": mirrorName}, nil)
	_ = poll(ctx, func() (bool, error) {
		var jobs []mirrorStatus
		err := m.monitor.ask(ctx, "query-jobs", nil, &jobs)
		return len(jobs) == 0 || jobs[0].Status == "concluded", err
	})
	_ = m.monitor.ask(ctx, "job-dismiss", arguments{"id": mirrorName}, nil)
	_ = m.monitor.ask(ctx, "blockdev-del", arguments{"node-name": mirrorName}, nil)
}
