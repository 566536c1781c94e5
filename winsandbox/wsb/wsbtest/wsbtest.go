// Package wsbtest stands in for the programs that launch Windows Sandbox. It
// keeps their documented rules, and leaves the guest to its user.
package wsbtest

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"belljar/hypervisor/winhost"
	"belljar/winsandbox/wsb"
)

// Config is a .wsb file, under the names that Microsoft documents.
type Config struct {
	XMLName xml.Name `xml:"Configuration"`
	Memory  int      `xml:"MemoryInMB"`
	Folders []Folder `xml:"MappedFolders>MappedFolder"`
	Logon   string   `xml:"LogonCommand>Command"`
	// Switches are all the other elements.
	Switches []struct {
		XMLName xml.Name
		Value   string `xml:",chardata"`
	} `xml:",any"`
}

// Folder is a mapped folder.
type Folder struct {
	Host     string `xml:"HostFolder"`
	Sandbox  string `xml:"SandboxFolder"`
	ReadOnly bool   `xml:"ReadOnly"`
}

var switches = []string{"vGPU", "Networking", "AudioInput", "VideoInput", "ProtectedClient", "PrinterRedirection", "ClipboardRedirection"}

// Switch returns the value of a setting such as Networking.
func (c Config) Switch(name string) string {
	for _, s := range c.Switches {
		if s.XMLName.Local == name {
			return s.Value
		}
	}
	return "Default"
}

func parse(text []byte) (c Config, err error) {
	if err := xml.Unmarshal(text, &c); err != nil {
		return c, err
	}
	for _, s := range c.Switches {
		if !slices.Contains(switches, s.XMLName.Local) || !slices.Contains([]string{"Enable", "Disable", "Default"}, s.Value) {
			return c, fmt.Errorf("the configuration has %s=%q", s.XMLName.Local, s.Value)
		}
	}
	for _, f := range c.Folders {
		if info, err := os.Stat(f.Host); err != nil || !info.IsDir() || !filepath.IsAbs(f.Host) {
			return c, fmt.Errorf("cannot map %q", f.Host)
		}
	}
	return c, nil
}

// Windows is a wsb.Host.
type Windows struct {
	Found    wsb.Installation
	Computer winhost.Facts
	// Guest runs from the logon until it powers off, or ctx cuts the power.
	Guest func(ctx context.Context, c Config)
	// Fail, if set, is asked before each command, and again with "after " before its name.
	Fail func(command string) error

	mu        sync.Mutex
	running   *instance
	processes []wsb.Process
	clock     int64
}

type instance struct {
	id     string
	config Config
	// powerOff is set at the logon, and returns once the guest has ended.
	powerOff func()
}

// New returns Windows 11 24H2, or without the CLI an older one.
func New(cli bool, guest func(context.Context, Config)) *Windows {
	w := &Windows{Found: wsb.Installation{Classic: wsb.Classic}, Guest: guest}
	w.Computer = winhost.Facts{Build: 19045, Edition: "Professional", Hypervisor: true, Features: []winhost.Feature{winhost.Sandbox}}
	if cli {
		w.Found.CLI, w.Computer.Build = wsb.CLI, 26100
	}
	return w
}

// Facts returns Computer.
func (w *Windows) Facts() winhost.Facts { return w.Computer }

// Installation returns Found.
func (w *Windows) Installation() wsb.Installation { return w.Found }

func (w *Windows) fail(command string) error {
	if w.Fail == nil {
		return nil
	}
	return w.Fail(command)
}

func option(args []string, name string) string {
	if i := slices.Index(args, name); i >= 0 && i+1 < len(args) {
		return args[i+1]
	}
	return ""
}

// Run is the CLI's short commands.
func (w *Windows) Run(ctx context.Context, program string, args ...string) ([]byte, error) {
	if program != wsb.CLI || args[0] != "--version" && !slices.Contains(args, "--raw") {
		return nil, fmt.Errorf("%s %q gives no JSON", program, args)
	}
	if err := errors.Join(ctx.Err(), w.fail(args[0])); err != nil {
		return nil, err
	}
	var result any
	var err error
	switch id := option(args, "--id"); args[0] {
	case "--version":
		return []byte("0.5.3.0\r\n"), nil
	case "list":
		list := []map[string]string{}
		if id, _ := w.Running(); id != "" {
			list = append(list, map[string]string{"Id": strings.ToUpper(id)})
		}
		result = map[string]any{"WindowsSandboxEnvironments": list}
	case "start":
		result, err = map[string]string{"Id": id}, w.create(id, []byte(option(args, "--config")))
	case "stop":
		if running, _ := w.Running(); running != id {
			return nil, errors.New("exit code 0x80070002")
		}
		w.PowerOff() // The window stays, with an error in it.
	default:
		err = fmt.Errorf("there is no command %q", args[0])
	}
	output, _ := json.Marshal(result)
	return output, errors.Join(err, w.fail("after "+args[0]))
}

func (w *Windows) create(id string, text []byte) error {
	config, err := parse(text)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running != nil {
		return errors.New("exit code 0x800401F6")
	}
	w.running = &instance{id: id, config: config}
	return nil
}

// Start is `wsb connect`, which leaves its window behind, or the classic program, which stays.
func (w *Windows) Start(program string, args ...string) (wsb.Process, <-chan error, error) {
	err := w.fail("open")
	viewer := wsb.Viewers[0]
	if id, _ := w.Running(); program == wsb.CLI && (args[0] != "connect" || option(args, "--id") != id) {
		err = fmt.Errorf("cannot %q", args)
	} else if program == wsb.Classic && err == nil {
		text, _ := os.ReadFile(args[0]) // No text is no configuration.
		viewer, err = wsb.Viewers[1], w.create("classic", text)
	}
	if err != nil {
		return wsb.Process{}, nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	opener, ended := w.spawn(program, 4), make(chan error, 1)
	if program == wsb.CLI {
		w.processes = w.processes[:len(w.processes)-1]
		err = w.fail("after open")
		ended <- err
	}
	if err == nil {
		w.spawn(viewer, opener.PID)
		w.logOn(w.running)
	}
	return opener, ended, nil
}

func (w *Windows) spawn(name string, parent uint32) wsb.Process {
	w.clock++
	p := wsb.Process{PID: uint32(1000 + 4*w.clock), Created: w.clock, Parent: parent, Name: name}
	w.processes = append(w.processes, p)
	return p
}

func (w *Windows) logOn(i *instance) {
	ctx, cut := context.WithCancel(context.Background())
	off := make(chan struct{})
	i.powerOff = func() {
		cut()
		<-off
	}
	go func() {
		defer close(off)
		w.Guest(ctx, i.config)
		w.forget(i)
	}()
}

func (w *Windows) forget(i *instance) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running == i {
		w.running = nil
	}
}

// Processes lists the programs that run.
func (w *Windows) Processes() ([]wsb.Process, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.processes), nil
}

// End ends a process. The classic sandbox goes with its window.
func (w *Windows) End(p wsb.Process) error {
	w.mu.Lock()
	had := len(w.processes)
	w.processes = slices.DeleteFunc(w.processes, func(q wsb.Process) bool { return q.PID == p.PID && q.Created == p.Created })
	last := had == 1 && len(w.processes) == 0
	w.mu.Unlock()
	if id, _ := w.Running(); last && id == "classic" {
		w.PowerOff()
	}
	return nil
}

// Running returns the sandbox's ID, which is empty if there is none, and its configuration.
func (w *Windows) Running() (string, Config) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running == nil {
		return "", Config{}
	}
	return w.running.id, w.running.config
}

// PowerOff ends the sandbox and leaves its window.
func (w *Windows) PowerOff() {
	w.mu.Lock()
	i, powerOff := w.running, func() {}
	if i != nil && i.powerOff != nil {
		powerOff = i.powerOff
	}
	w.mu.Unlock()
	powerOff()
	w.forget(i)
}

// CloseWindow does what the user does.
func (w *Windows) CloseWindow() {
	processes, _ := w.Processes()
	for _, p := range processes {
		_ = w.End(p)
	}
}
