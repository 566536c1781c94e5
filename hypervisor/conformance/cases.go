package conformance

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"belljar/guest/wire"
	"belljar/hypervisor"
)

func probes(ctx context.Context, r *rig) error {
	spec, err := r.Spec(ctx, nil, r.diskGB)
	if err != nil {
		return err
	}
	status := r.Backend.Probe(ctx)
	named := func(a hypervisor.Accelerator) bool { return a.Name == spec.Accelerator }
	if !slices.ContainsFunc(status.Accelerators, named) || !slices.Contains(append(status.Guests, status.Supplies), spec.OS) || status.Version == "" {
		return fmt.Errorf("it does not offer %s on %s: %+v", spec.OS, spec.Accelerator, status)
	}
	return nil
}

func boots(ctx context.Context, r *rig) error {
	_, err := r.call(ctx, wire.OpPing, nil)
	return err
}

func runsAsUser(ctx context.Context, r *rig) error { return r.expect(ctx, false, "id -u", "1000") }

func hasItsSize(ctx context.Context, r *rig) error {
	if err := r.ensure(ctx); err != nil {
		return err
	}
	// The kernel keeps some of the memory out of its own count.
	command := fmt.Sprintf(`nproc; awk '/MemTotal/ { print ($2 > %[1]d * 800 && $2 <= %[1]d * 1024) }' /proc/meminfo`, r.spec.MemoryMB)
	return r.expect(ctx, false, command, fmt.Sprintf("%d\n1", r.spec.CPUs))
}

func hasNoAdapter(ctx context.Context, r *rig) error {
	// The buses are asked too, since an adapter without its driver has no interface.
	return r.expect(ctx, true, `ls -d /sys/class/net/*/device 2>/dev/null
		grep -sl '^0x02' /sys/bus/pci/devices/*/class
		grep -slx 0x0001 /sys/bus/virtio/devices/*/device
		grep -sl f8615163-df3e-46c5-913f-f2d2f965ed0e /sys/bus/vmbus/devices/*/class_id; true`, "")
}

func hasNoHostMount(ctx context.Context, r *rig) error {
	return r.expect(ctx, true, `grep -slxE '0x0009|0x001a' /sys/bus/virtio/devices/*/device
		grep -E ' (9p|virtiofs|cifs|nfs4?) ' /proc/mounts; true`, "")
}

func rootIsReadOnly(ctx context.Context, r *rig) error {
	return r.expect(ctx, true, `for disk in $(lsblk -dnpo NAME); do
		blockdev --setrw $disk
		if [ "$(blockdev --getsize64 $disk)" != `+fmt.Sprint(int64(r.diskGB)<<30)+` ]; then
			dd if=/dev/zero of=$disk bs=512 count=1 conv=fsync 2>/dev/null && echo written || echo refused
		fi; done`, "refused")
}

func carriesBytes(ctx context.Context, r *rig) error {
	sent := make([]byte, 2<<20)
	_, _ = rand.Read(sent)
	got, err := r.exec(ctx, wire.Exec{Argv: []string{"cat"}, Stdin: sent})
	if err == nil && got != string(sent) {
		return fmt.Errorf("%d bytes went and %d others came back", len(sent), len(got))
	}
	return err
}

func sendsScreen(ctx context.Context, r *rig) error {
	if _, err := r.call(ctx, wire.OpReady, wire.StageDesktop); err != nil {
		return err
	}
	stream, err := r.call(ctx, wire.OpScreen, nil)
	if err == nil {
		_, err = stream.Write([]byte{0})
	}
	areas := map[wire.FrameKind]int{}
	for kind := wire.FrameKind(0); err == nil && kind != wire.FrameSynced; {
		var payload []byte
		var box wire.Box
		if kind, payload, err = wire.ReadFrame(stream, wire.MaxMessage); err == nil {
			box, _, err = wire.ParseScreenFrame(kind, payload)
			areas[kind] += box.Width * box.Height
		}
	}
	if size, sent := areas[wire.FrameScreenSize], areas[wire.FramePixels]; err == nil && (size == 0 || sent != size) {
		return fmt.Errorf("it sent %d of %d pixels", sent, size)
	}
	return err
}

func refusesWrongSecret(ctx context.Context, r *rig) error {
	if err := r.ensure(ctx); err != nil {
		return err
	}
	r.disconnect()
	if conn, err := r.greet(ctx, []byte("not the secret"), 2*time.Second); err == nil {
		return errors.Join(errors.New("the agent accepted it"), conn.Close())
	}
	return r.connect(ctx)
}

// redials leaves unread output on the stream, and the agent half-way through a frame.
func redials(ctx context.Context, r *rig) error {
	for range 3 {
		if _, err := r.call(ctx, wire.OpSource, wire.Limit{Bytes: 1 << 30}); err != nil {
			return err
		}
		if _, err := r.stream.Write([]byte("\x00\x00\x00\x00\x00\x00\x00\x63\x00\x01\x00\x00half a frame")); err != nil {
			return err
		}
		r.disconnect()
		if err := r.connect(ctx); err != nil {
			return err
		}
	}
	return boots(ctx, r)
}

func pauses(ctx context.Context, r *rig) error {
	if err := r.ensure(ctx); err != nil {
		return err
	}
	pauser, ok := r.machine.(hypervisor.Pauser)
	if !ok {
		return skip("the back end cannot pause")
	}
	if err := pauser.Pause(ctx); err != nil {
		return err
	}
	answered := make(chan error, 1)
	go func() { answered <- boots(ctx, r) }()
	select {
	case err := <-answered:
		return errors.Join(errors.New("a paused guest answered"), err)
	case <-time.After(time.Second):
	}
	return errors.Join(pauser.Resume(ctx), <-answered)
}

func stops(ctx context.Context, r *rig) error {
	leaveMark := func(ctx context.Context, r *rig) error { return r.expect(ctx, false, "echo kept >~/mark && sync", "") }
	if err := onWindows(boots, leaveMark)(ctx, r); err != nil {
		return err
	}
	if err := errors.Join(r.machine.Stop(ctx), r.machine.Stop(ctx)); err != nil {
		return err
	}
	if stream, err := r.machine.Dial(ctx); err == nil {
		return errors.Join(errors.New("a stopped machine can be dialled"), stream.Close())
	}
	return r.ends(ctx, hypervisor.Stopped)
}

func keepsScratch(ctx context.Context, r *rig) error {
	if r.spec.Agent != nil {
		return skip("the back end keeps the disk itself")
	}
	r.discard()
	r.diskGB = 3
	return r.expect(ctx, false, "cat ~/mark; df -BG --output=size ~ | tail -1 | tr -d ' '", "kept\n3G")
}

func reportsPowerOff(ctx context.Context, r *rig) error {
	if err := r.ensure(ctx); err != nil {
		return err
	}
	_, _ = r.call(ctx, wire.OpShutdown, nil) // The power may go before the answer.
	return r.ends(ctx, hypervisor.PoweredOff)
}

func (r *rig) ends(ctx context.Context, want hypervisor.Cause) error {
	exit := make(chan hypervisor.Exit, 1)
	go func(m hypervisor.Machine) { exit <- m.Wait() }(r.machine)
	select {
	case got := <-exit:
		if got.Cause != want {
			return fmt.Errorf("it ended with cause %d, not %d", got.Cause, want)
		}
		r.discard()
		return nil
	case <-ctx.Done():
		return errors.New("the machine did not end")
	}
}

func reaps(ctx context.Context, r *rig) error { return r.Backend.Reap(ctx, r.spec.Owner) }
