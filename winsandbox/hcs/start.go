package hcs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"belljar/hypervisor"
	"belljar/hypervisor/winhost"
)

// Start creates a compute system and powers it on.
func (b *Backend) Start(ctx context.Context, spec hypervisor.Spec) (hypervisor.Machine, error) {
	p := &blueprint{Spec: spec, id: uuid.NewString()}
	m := newMachine(b, p)
	err := m.powerOn(ctx)
	if err != nil {
		m.end(hypervisor.Stopped, "")
	}
	go m.run()
	if err != nil {
		if log := m.Wait().Log; log != "" {
			err = fmt.Errorf("%w\n%s", err, log)
		}
		err = explain(err)
		if failure, ok := errors.AsType[*hypervisor.Failure](err); ok && spec.OS == hypervisor.Windows {
			failure.Hint = winhost.WithoutQEMU(failure.Hint)
		}
		return nil, err
	}
	return m, nil
}

func (m *machine) powerOn(ctx context.Context) (err error) {
	b, p := m.backend, m.blueprint
	if p.user, p.owner, err = b.identify(p.Owner); err != nil {
		return err
	}
	if err := b.layOut(ctx, p); err != nil {
		return err
	}
	if err := b.grant(p); err != nil {
		return err
	}
	if err := m.create(ctx); err != nil {
		return err
	}
	if err := b.host.SetComputeSystemCallback(m.system, m.notice); err != nil {
		return failed("listening for the machine's end", err, "")
	}
	if _, err := m.call(ctx, "starting the machine", b.host.StartComputeSystem, ""); err != nil {
		return err
	}
	if p.Kernel != nil {
		m.draining.Go(m.drainConsole)
	}
	return m.locate(ctx)
}

func (m *machine) create(ctx context.Context) error {
	document, err := json.Marshal(m.blueprint.document())
	if err != nil {
		return err
	}
	host := m.backend.host
	_, err = perform(ctx, host, "creating the machine", func(op Operation) (err error) {
		// The handle is ours to close even if the work then fails.
		m.system, err = host.CreateComputeSystem(m.blueprint.id, string(document), op)
		return err
	})
	return err
}

// locate learns the machine's address for Hyper-V sockets.
func (m *machine) locate(ctx context.Context) error {
	document, err := m.call(ctx, "asking for the machine's address", m.backend.host.GetComputeSystemProperties, "")
	if err != nil {
		return err
	}
	var properties struct{ RuntimeID uuid.UUID }
	// A zero address would stand for every machine.
	if err := json.Unmarshal([]byte(document), &properties); err != nil || properties.RuntimeID == uuid.Nil {
		return errors.Join(fmt.Errorf("the machine has no RuntimeId: %s", document), err)
	}
	m.address = properties.RuntimeID.String()
	return nil
}
