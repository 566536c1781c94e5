package qemu

import (
	"slices"
	"strings"
	"testing"

	"belljar/hypervisor"
)

func values(args []string, flag string) (found []string) {
	for i, arg := range args[:len(args)-1] {
		if arg == flag {
			found = append(found, args[i+1])
		}
	}
	return found
}

func spec(accelerator string) hypervisor.Spec {
	return hypervisor.Spec{
		ID: "id", Accelerator: accelerator, CPUs: 2, MemoryMB: 512, Root: "/a,read-only=off/root", Scratch: "/a,b/scratch",
		Kernel: &hypervisor.Kernel{Image: "/kernel", ELF: "/elf", Initrd: "/initrd", Cmdline: "quiet"},
	}
}

func TestEveryMachineIsConfined(t *testing.T) {
	for arch, b := range boards {
		for _, accelerator := range []string{kvm, tcg} {
			args := commandLine(b, spec(accelerator))
			var devices []string
			for _, device := range values(args, "-device") {
				devices = append(devices, strings.Split(device, ",")[0])
			}
			want := []string{"virtio-blk-pci", "virtio-blk-pci", "virtio-rng-pci", "virtio-serial-pci", "virtserialport"}
			line := strings.Join(args, " ")
			if !slices.Equal(devices, want) || !strings.Contains(line, "-nodefaults -no-user-config -nic none") ||
				!strings.Contains(line, "-sandbox on,") || strings.Contains(line, ",port=") || strings.Contains(line, ",host=") {
				t.Errorf("%s with %s: %s", arch, accelerator, line)
			}
			if off := strings.Contains(line, "mitigations=off"); off != (accelerator == tcg) {
				t.Errorf("%s with %s: mitigations=off is %v", arch, accelerator, off)
			}
		}
	}
}

func TestOtherHostsGetOnlyOptionsThatTheyHave(t *testing.T) {
	for _, c := range []struct{ arch, accelerator, want string }{
		{"amd64", whpx, "-accel whpx -cpu qemu64,"},
		{"amd64", whpxUserspace, "-accel whpx,kernel-irqchip=off -cpu qemu64,"},
		{"arm64", whpx, "-accel whpx -cpu host "},
		{"amd64", hvf, "-accel hvf -cpu host,-vmx,-svm "},
		{"arm64", hvf, "-accel hvf -cpu host "},
	} {
		b := boards[c.arch]
		b.offLinux = true
		line := strings.Join(commandLine(b, spec(c.accelerator)), " ")
		if !strings.Contains(line, c.want) || !strings.Contains(line, "-nodefaults -no-user-config -nic none") {
			t.Errorf("%+v: %s", c, line)
		}
		for _, option := range []string{"-sandbox", "dump-guest-core", "mem-merge", "mitigations=off"} {
			if strings.Contains(line, option) {
				t.Errorf("%+v has %s", c, option)
			}
		}
	}
}

func TestAPathIsNeverAnOption(t *testing.T) {
	got := values(commandLine(boards["amd64"], spec(tcg)), "-blockdev")
	want := []string{
		"driver=file,node-name=root,read-only=on,filename=/a,,read-only=off/root",
		"driver=file,node-name=scratch,discard=unmap,cache.no-flush=off,filename=/a,,b/scratch",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTheKernelSuitsTheBoard(t *testing.T) {
	for arch, want := range map[string]string{
		"amd64": "-kernel /elf -initrd /initrd -append quiet console=ttyS0 belljar.platform=qemu",
		"arm64": "-kernel /kernel -initrd /initrd -append quiet console=ttyAMA0 belljar.platform=qemu",
	} {
		if got := strings.Join(kernel(boards[arch], spec(kvm)), " "); got != want {
			t.Errorf("%s: %s", arch, got)
		}
	}
}

func TestExtraDisksAreReadOnly(t *testing.T) {
	s := spec(tcg)
	s.Extra = []string{"/one", "/two,read-only=off"}
	args := commandLine(boards["amd64"], s)
	drives, devices := values(args, "-blockdev"), values(args, "-device")
	if !strings.HasPrefix(drives[3], "driver=file,node-name=extra1,read-only=on,") || !strings.HasSuffix(drives[3], "two,,read-only=off") ||
		!slices.Contains(devices, "virtio-blk-pci,drive=extra0,serial=extra0") {
		t.Errorf("%q", args)
	}
}
