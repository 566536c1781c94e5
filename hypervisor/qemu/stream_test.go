package qemu

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"testing"

	"pgregory.net/rapid"
)

const testPages = 300

// memoryImage panics at a write outside it.
type memoryImage []byte

func (m memoryImage) WriteAt(p []byte, at int64) (int, error) {
	return copy(m[at:at+int64(len(p))], p), nil
}

type testStream struct {
	bytes.Buffer
	block string
}

func (s *testStream) word(w uint64) { s.Write(binary.BigEndian.AppendUint64(nil, w)) }

func (s *testStream) name(name string) { s.Write(append([]byte{byte(len(name))}, name...)) }

func (s *testStream) begin() {
	s.WriteString("QEVM\x00\x00\x00\x03\x07\x00\x00\x00\x0apc-q35-7.2\x01\x00\x00\x00\x02" + memoryHeader)
	s.word((testPages+4)*pageSize | recordSizes)
	s.name("ram")
	s.word(testPages * pageSize)
	s.name("pc.bios")
	s.word(4 * pageSize)
}

func (s *testStream) section(kind byte) {
	s.word(recordLast)
	s.WriteString("\x7e\x00\x00\x00\x02")
	if kind == sectionEnd {
		s.WriteString("\x08\x00\x0b\x00\x00") // Later QEMUs announce the switch-over.
	}
	s.Write([]byte{kind, 0, 0, 0, 2})
}

func (s *testStream) page(block string, index int, fill byte, named bool) {
	flags, content := uint64(recordPage), bytes.Repeat([]byte{fill}, pageSize)
	if fill == 0 {
		flags, content = recordZero, content[:1]
	}
	if block == s.block && !named {
		s.word(uint64(index)*pageSize | flags | recordSameBlock)
	} else {
		s.word(uint64(index)*pageSize | flags)
		s.name(block)
	}
	s.block = block
	s.Write(content)
}

func (s *testStream) end() {
	s.section(sectionEnd)
	s.word(recordLast)
	s.WriteString("\x7e\x00\x00\x00\x02\x04the devices\x00")
}

func TestSplitKeepsTheLastOfEachPageAndAllElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var whole, rest testStream
		whole.begin()
		rest.begin()
		want := make(memoryImage, testPages*pageSize)
		for range rapid.IntRange(0, 12).Draw(t, "runs") {
			fill := rapid.ByteRange(0, 3).Draw(t, "fill")
			switch first := rapid.IntRange(0, testPages-1).Draw(t, "first"); first % 5 {
			case 1:
				whole.section(sectionPart)
				rest.section(sectionPart)
			case 2:
				whole.page("pc.bios", first%4, fill, false)
				rest.page("pc.bios", first%4, fill, true)
			default:
				for i := range rapid.IntRange(1, testPages-first).Draw(t, "count") {
					whole.page("ram", first+i, fill, false)
					copy(want[(first+i)*pageSize:], bytes.Repeat([]byte{fill}, pageSize))
				}
			}
		}
		whole.end()
		rest.end()
		var devices bytes.Buffer
		got := make(memoryImage, len(want))
		if err := split(&whole, &devices, got, int64(len(got))); err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(got, want) || !bytes.Equal(devices.Bytes(), rest.Bytes()) {
			t.Fatalf("memory is right: %v; devices are right: %v", bytes.Equal(got, want), bytes.Equal(devices.Bytes(), rest.Bytes()))
		}
	})
}

func TestSplitRefusesWhatItDoesNotKnow(t *testing.T) {
	for name, write := range map[string]func(*testStream){
		"a page past the end": func(s *testStream) { s.page("ram", testPages, 1, false) },
		"a packed page":       func(s *testStream) { s.word(0x40) },
		"another section":     func(s *testStream) { s.section(sectionStart) },
	} {
		var s testStream
		s.begin()
		write(&s)
		s.end()
		if err := split(&s, io.Discard, make(memoryImage, testPages*pageSize), testPages*pageSize); !errors.Is(err, errStream) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// FuzzSplit holds that no write leaves the memory, and that what remains has no page of it.
func FuzzSplit(f *testing.F) {
	var s testStream
	s.begin()
	s.page("ram", 1, 0, false)
	s.page("pc.bios", 1, 0, false)
	s.page("ram", 2, 7, false)
	s.end()
	f.Add(s.Bytes())
	memory := make(memoryImage, testPages*pageSize)
	f.Fuzz(func(t *testing.T, stream []byte) {
		var once, twice bytes.Buffer
		if split(bytes.NewReader(stream), &once, memory, int64(len(memory))) != nil {
			return
		}
		err := split(bytes.NewReader(once.Bytes()), &twice, memoryImage{}, int64(len(memory)))
		if err != nil || !bytes.Equal(once.Bytes(), twice.Bytes()) {
			t.Fatalf("splitting again changed it: %v", err)
		}
	})
}
