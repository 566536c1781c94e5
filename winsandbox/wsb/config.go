package wsb

import (
	"encoding/xml"
	"path/filepath"

	"belljar/guest/mailbox"
)

const (
	// guestDir is where the guest sees its mailbox.
	guestDir  = `C:\belljar`
	agentName = "belljar-guest.exe"
)

// configuration is a .wsb file. Most of what it turns off is on if left out.
type configuration struct {
	XMLName              xml.Name `xml:"Configuration"`
	Networking           string
	VGPU                 string `xml:"vGPU"`
	ClipboardRedirection string
	AudioInput           string
	VideoInput           string
	PrinterRedirection   string
	ProtectedClient      string
	MemoryInMB           int
	MappedFolders        []mappedFolder `xml:"MappedFolders>MappedFolder"`
	LogonCommand         string         `xml:"LogonCommand>Command"`
}

type mappedFolder struct {
	HostFolder    string
	SandboxFolder string
	ReadOnly      bool
}

// describe returns the configuration of a sandbox whose mailbox is in dir.
func describe(dir string, memoryMB int) ([]byte, error) {
	const off = "Disable"
	return xml.Marshal(configuration{
		Networking: off, VGPU: off, ClipboardRedirection: off, AudioInput: off, VideoInput: off, PrinterRedirection: off,
		ProtectedClient: "Enable", MemoryInMB: memoryMB,
		MappedFolders: []mappedFolder{
			{filepath.Join(dir, mailbox.In), guestDir + `\` + mailbox.In, true},
			{filepath.Join(dir, mailbox.Out), guestDir + `\` + mailbox.Out, false},
		},
		LogonCommand: guestDir + `\` + mailbox.In + `\` + agentName + " mailbox " + guestDir,
	})
}
