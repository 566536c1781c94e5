package bench

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/guestlink"
	"belljar/app/home"
	"belljar/app/image"
	"belljar/app/machine"
	"belljar/app/pause"
	"belljar/app/screen"
	"belljar/app/settings"
	"belljar/guest/wire"
	"belljar/hypervisor"
)

// timeFloor is the least that a warm start could take: from the start of the
// hypervisor on the template's memory to a screenshot and a command, over the bare
// stream. It has no daemon or HTTP, its disk is made beforehand, and its guest gets
// no secret, random numbers, clock, variables or network of its own.
func (l *lab) timeFloor(ctx context.Context) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	dir := filepath.Join(l.home, "floor")
	defer func() { _ = os.RemoveAll(dir) }()
	backend, spec, err := l.floorMachine(ctx, dir)
	if err != nil {
		return 0, err
	}
	var saved struct {
		Secret   []byte
		Hardware struct{ Screen client.Screen }
	}
	if err := cmp.Or(home.ReadJSON(filepath.Join(spec.Memory, "machine.json"), 1, &saved), pause.For(ctx, lull)); err != nil {
		return 0, err
	}

	began := time.Now()
	vm, err := backend.Start(ctx, spec)
	if err != nil {
		return 0, err
	}
	defer func() { _ = vm.Stop(context.Background()) }()
	link := guestlink.New(vm.Dial, saved.Secret)
	defer link.Close(fault.New(fault.NotReady, "The round is over."))
	if _, err := link.Connect(ctx); err != nil {
		return 0, err
	}
	if _, err := screen.NewMirror(link, saved.Hardware.Screen.Width, saved.Hardware.Screen.Height).Screenshot(ctx, screen.Options{}); err != nil {
		return 0, err
	}
	_, err = link.Exec(ctx, wire.Exec{Command: firstCommand}, io.Discard, io.Discard)
	return millisecondsSince(began), err
}

// floorMachine describes a machine in dir that is made from the lab's one template.
func (l *lab) floorMachine(ctx context.Context, dir string) (backend hypervisor.Backend, spec hypervisor.Spec, err error) {
	store := home.Home(l.home).Templates()
	templates, _ := fs.Glob(os.DirFS(store), "*/machine.json")
	if len(templates) != 1 {
		return nil, spec, errors.New("there is not one template")
	}
	launcher := machine.NewLauncher(machine.Options{Backends: l.options.Backends, Images: image.NewStore(l.options.Images), Owner: l.home})
	req := new(settings.Config).Defaults(client.CreateRequest{})
	c := machine.Config{
		ID: filepath.Base(dir), Dir: dir, CPUs: req.CPUs, MemoryMB: req.MemoryMB, DiskGB: req.DiskGB, Disposable: true,
		Memory: filepath.Join(store, path.Dir(templates[0])),
	}
	if c.Plan, err = launcher.Plan(ctx, machine.PlanRequest{Image: req.Image}, nil); err != nil {
		return nil, spec, err
	}
	backend, err = launcher.Backend(c.Runtime)
	if err := cmp.Or(err, os.Mkdir(dir, 0o700), launcher.BranchDisk(ctx, c.Runtime, c.Memory, dir)); err != nil {
		return nil, spec, err
	}
	spec, err = launcher.Prepare(ctx, backend, c, nil)
	spec.Memory = c.Memory
	return backend, spec, err
}
