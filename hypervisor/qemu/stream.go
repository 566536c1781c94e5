package qemu

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// QEMU saves a machine as a migration stream, in which a page of memory comes
// again each time that it has changed. split takes the main memory's pages out
// and puts each at its place in a file, which any number of machines can then
// map copy-on-write. What remains is a valid stream that loads the devices and
// leaves the memory as it is.

// The parts of a stream, from QEMU's migration/savevm.h and migration/ram.c.
const (
	sectionStart   = 0x01
	sectionPart    = 0x02
	sectionEnd     = 0x03
	sectionCommand = 0x08
	sectionFooter  = 0x7e

	recordZero      = 0x02
	recordSizes     = 0x04
	recordPage      = 0x08
	recordLast      = 0x10
	recordSameBlock = 0x20

	pageSize = 4096
	// memoryBlock names the main memory. The other blocks are small ROMs.
	memoryBlock = "ram"
	// memoryHeader ends the start of the first section: its name, instance and version.
	memoryHeader = "\x03ram\x00\x00\x00\x00\x00\x00\x00\x04"
	maxPreamble  = 4096
)

var errStream = errors.New("this QEMU saves machines in a form that Belljar does not know")

// splitter keeps its first error, after which it reads only zeros.
type splitter struct {
	in      *bufio.Reader
	devices *bufio.Writer
	memory  *pageWriter
	block   string // of the last page
	buffer  [pageSize]byte
	err     error
}

// split reads a stream to its end. The memory starts as size zeros.
func split(stream io.Reader, devices io.Writer, memory io.WriterAt, size int64) error {
	s := &splitter{in: bufio.NewReaderSize(stream, 256<<10), devices: bufio.NewWriter(devices), memory: newPageWriter(memory, size)}
	s.preamble()
	s.records()
	for kind := byte(0); kind != sectionEnd && s.err == nil; {
		switch kind = s.pass(1)[0]; kind {
		case sectionPart, sectionEnd:
			s.pass(4)
			s.records()
		case sectionFooter:
			s.pass(4)
		case sectionCommand:
			s.pass(int(binary.BigEndian.Uint16(s.pass(4)[2:])))
		default:
			s.refuse("a section of kind %#x", kind)
		}
	}
	if s.err == nil {
		_, s.err = s.in.WriteTo(s.devices)
	}
	return errors.Join(s.err, s.memory.flush(), s.devices.Flush())
}

// preamble passes over the machine's type, which has no stated length.
func (s *splitter) preamble() {
	var seen []byte
	for s.err == nil && !bytes.HasSuffix(seen, []byte(memoryHeader)) {
		if seen = append(seen, s.pass(1)...); len(seen) > maxPreamble {
			s.refuse("no memory")
		}
	}
	if at := len(seen) - len(memoryHeader) - 5; at < 0 || seen[at] != sectionStart {
		s.refuse("memory outside a section")
	}
}

func (s *splitter) records() {
	for s.err == nil {
		word := binary.BigEndian.Uint64(s.read(8))
		flags, address := word%pageSize, word-word%pageSize
		switch flags &^ recordSameBlock {
		case recordLast:
			s.putWord(word)
			return
		case recordSizes:
			s.putWord(word)
			s.sizes(address)
		case recordZero:
			s.page(word, 1)
		case recordPage:
			s.page(word, pageSize)
		default:
			s.refuse("a record with the flags %#x", flags)
		}
	}
}

// sizes passes the list of blocks, whose lengths add up to total.
func (s *splitter) sizes(total uint64) {
	var found bool
	for total > 0 && s.err == nil {
		name := string(s.pass(int(s.pass(1)[0])))
		length := binary.BigEndian.Uint64(s.pass(8))
		found = found || name == memoryBlock && length == uint64(s.memory.size)
		total -= min(length, total)
	}
	if !found {
		s.refuse("no main memory of the right size")
	}
}

func (s *splitter) page(word uint64, length int) {
	if word&recordSameBlock == 0 {
		s.block = string(s.read(int(s.read(1)[0])))
	}
	if s.block != memoryBlock {
		// The page before may have been taken out, so each names its block.
		s.putWord(word &^ recordSameBlock)
		_, _ = s.devices.Write(append([]byte{byte(len(s.block))}, s.block...))
		s.pass(length)
		return
	}
	switch content, address := s.read(length), word-word%pageSize; {
	case s.err != nil:
	case address >= uint64(s.memory.size) || length == 1 && content[0] != 0:
		s.refuse("a bad page at %#x", address)
	case length == 1:
		s.err = s.memory.zero(int64(address))
	default:
		s.err = s.memory.write(int64(address), content)
	}
}

// read returns bytes that are good until the next read.
func (s *splitter) read(n int) []byte {
	if n > pageSize {
		s.refuse("a part of %d bytes", n)
		return nil
	}
	if s.err == nil {
		_, s.err = io.ReadFull(s.in, s.buffer[:n])
	}
	if s.err != nil {
		clear(s.buffer[:n])
	}
	return s.buffer[:n]
}

// pass is read for what stays in the stream. Flush reports a failed write.
func (s *splitter) pass(n int) []byte {
	data := s.read(n)
	_, _ = s.devices.Write(data)
	return data
}

func (s *splitter) putWord(word uint64) {
	_, _ = s.devices.Write(binary.BigEndian.AppendUint64(nil, word))
}

func (s *splitter) refuse(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("%w: %s", errStream, fmt.Sprintf(format, args...))
	}
}
