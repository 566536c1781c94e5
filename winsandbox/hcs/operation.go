package hcs

import (
	"context"
	"fmt"
)

const operationTimeoutMS = 2 * 60 * 1000

// perform begins some work with a fresh operation and returns its result
// document. The service cannot cancel work, so what is given up on goes on.
func perform(ctx context.Context, s Service, what string, begin func(Operation) error) (string, error) {
	op, err := s.CreateOperation()
	if err != nil {
		return "", failed(what, err, "")
	}
	if err := begin(op); err != nil {
		s.CloseOperation(op)
		return "", failed(what, err, "")
	}
	var result string
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = s.WaitForOperationResult(op, operationTimeoutMS)
		s.CloseOperation(op)
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return "", failed(what, err, result)
		}
		return result, nil
	case <-ctx.Done():
		return "", failed(what, ctx.Err(), "")
	}
}

// failed keeps the service's own account of a failure for the log.
func failed(what string, err error, document string) error {
	if document == "" {
		return fmt.Errorf("%s: %w", what, err)
	}
	return fmt.Errorf("%s: %w: %s", what, err, document)
}

// terminate cuts a system's power. One that has none is no failure.
func terminate(ctx context.Context, s Service, system System) error {
	_, err := perform(ctx, s, "terminating the machine", func(op Operation) error { return s.TerminateComputeSystem(system, op, "") })
	if is(err, ErrNotFound, ErrAlreadyStopped) {
		return nil
	}
	return err
}
