package selftest

import (
	"belljar/hypervisor/conformance"
	"belljar/hypervisor/winhost"
)

const savesCase = "saves its memory and goes on from it"

// macQuestions are what only a real Mac can settle. Each is worded so that yes is the good answer.
var macQuestions = []question{
	{"Does the Linux image boot, with its disks and vsock?", "vz", []string{bootsCase, "carries bytes unchanged", conformance.DiskTrial}, nil},
	{"Does dialling before the guest listens do no harm, whether it fails or hangs?", "vz", []string{conformance.EarlyDialTrial}, nil},
	{"Does vz's double close of a connection do no harm?", "vz", []string{conformance.RedialTrial}, nil},
	{"Do the stream and the clock outlast a pause?", "vz", []string{"pauses and resumes", conformance.PauseTrial}, nil},
	{"Do they outlast the Mac's sleep?", "vz", []string{conformance.SleepTrial}, nil},
	{"Is a Linux guest's reboot noticed?", "vz", []string{conformance.RebootTrial}, nil},
	{"Does saved memory work for a Linux guest?", "vz", []string{savesCase}, nil},
	{"Does a killed helper free its machine?", "vz", []string{conformance.KillTrial}, nil},
	{"Does macOS install and boot with no network adapter?", "vz", []string{macBootsCase}, nil},
	{"Does putting the agent into a stopped disk work?", "vz", []string{macBootsCase, macAgentCase}, nil},
	{"Does that work on a pulled image?", "vz", []string{macBootsCase + ofPulled, macAgentCase + ofPulled, macTypesCase + ofPulled}, nil},
	{"Does the first login reach the desktop?", "vz", []string{macDesktopCase}, nil},
	{"Do the grants hold with SIP on, in a clone with a new identifier?", "vz", []string{macDrawsCase, macTypesCase, macFoldersCase}, nil},
	{"Does macOS draw, and can it be captured, with no window on the host?", "vz", []string{macDrawsCase}, nil},
	{"Does the prompt about the window picker stay away?", "vz", []string{macPromptCase}, nil},
	{"Do Safari and system apps use the proxy?", "vz", []string{macProxyCase}, nil},
	{"Does macOS's keychain trust the gate?", "vz", []string{macTrustCase}, nil},
	{"Does saved memory work for a macOS guest?", "vz", []string{macSavesCase}, nil},
	{"Does the stream come back after a macOS guest's reboot?", "vz", []string{macRebootsCase}, nil},
	{"Does Belljar decode Apple's own LZ4?", "vz", []string{lz4Case}, nil},
	{"Is the tray's Dock icon hidden?", "vz", []string{dockCase}, nil},
	{"Does the login item start?", "vz", []string{loginCase}, nil},
}

// askOfMac answers every open question from a report's cases.
func askOfMac(runtimes []Runtime) (answers []Question) {
	for _, q := range macQuestions {
		answers = append(answers, q.answer(winhost.Facts{}, runtimes))
	}
	return answers
}
