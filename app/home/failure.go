package home

import (
	"errors"
	"syscall"

	"belljar/app/fault"
)

// WriteFailure explains a failed write in the home without giving its path away.
func WriteFailure(err error) *fault.Error {
	if isDiskFull(err) {
		return fault.New(fault.NoCapacity, "The host's disk is full.").
			WithHint("Free some space on the volume that holds Belljar's home folder.").WithCause(err)
	}
	failure := fault.New(fault.Internal, "Belljar cannot write to its home folder.")
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		failure = fault.New(fault.Internal, "Belljar cannot write to its home folder: %v.", errno)
	}
	return failure.WithHint("Check that the folder is there and belongs to the user who runs Belljar.").WithCause(err)
}
