package disk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
)

// ErrNotVHDX marks a file that is of another format, or damaged.
var ErrNotVHDX = errors.New("it is not a whole VHDX file")

// VHDX is what the headers of a VHDX file say. Windows writes these files;
// Belljar only reads them.
type VHDX struct {
	// Bytes is the size of the disk as a guest sees it.
	Bytes int64
	// Differencing says that a part of the content is in a parent file.
	Differencing bool
	// Dirty says that the file is in use, or was not closed.
	Dirty bool
	// GPT says that the disk has the partition table that UEFI boots from.
	GPT bool
}

// The places and names of [MS-VHDX]. A GUID is spelled as its bytes are stored.
const (
	section       = 64 << 10
	headerBytes   = 4 << 10
	regionTableAt = 3 * section
	entryBytes    = 32
	maxDiskBytes  = 64 << 40
	blockPresent  = 6
	// blockUnit divides every block's size and place.
	blockUnit = 1 << 20
	// chunkSectors is how many sectors one sector bitmap covers.
	chunkSectors = 1 << 23

	blockTableRegion = "\x66\x77\xc2\x2d\x23\xf6\x00\x42\x9d\x64\x11\x5e\x9b\xfd\x4a\x08"
	metadataRegion   = "\x06\xa2\x7c\x8b\x90\x47\x9a\x4b\xb8\xfe\x57\x5f\x05\x0f\x88\x6e"
	parametersItem   = "\x37\x67\xa1\xca\x36\xfa\x43\x4d\xb3\xb6\x33\xf0\xaa\x44\xe7\x6b"
	diskSizeItem     = "\x24\x42\xa5\x2f\x1b\xcd\x76\x48\xb2\x11\x5d\xbe\xd8\x3b\xf4\xb8"
	sectorSizeItem   = "\x1d\xbf\x41\x81\x6f\xa9\x09\x47\xba\x47\xf2\x33\xa8\xfa\xab\x5f"
)

var le = binary.LittleEndian

// ReadVHDX describes the VHDX file at path.
func ReadVHDX(path string) (VHDX, error) {
	f, err := os.Open(path)
	if err != nil {
		return VHDX{}, err
	}
	defer func() { _ = f.Close() }()
	return parseVHDX(f)
}

func parseVHDX(file io.ReaderAt) (VHDX, error) {
	r := &vhdxReader{file: file}
	r.require(string(r.read(0, 8)) == "vhdxfile", "signature")
	header := r.header()
	regions := r.read(regionTableAt, section)
	r.require(signed(regions, "regi"), "region table")
	region := func(id string) uint64 { return le.Uint64(r.entry(regions[16:], le.Uint32(regions[8:]), id)) }

	metadataAt := region(metadataRegion)
	items := r.read(metadataAt, section)
	r.require(bytes.HasPrefix(items, []byte("metadata")), "metadata")
	item := func(id string, n int) []byte {
		return r.read(metadataAt+uint64(le.Uint32(r.entry(items[32:], uint32(le.Uint16(items[10:])), id))), n)
	}
	size := le.Uint64(item(diskSizeItem, 8))
	r.require(size > 0 && size <= maxDiskBytes, "size")
	parameters, sector := item(parametersItem, 8), uint64(le.Uint32(item(sectorSizeItem, 4)))
	r.require(sector == 512 || sector == 4096, "sector size")
	block := uint64(le.Uint32(parameters))
	r.require(block >= blockUnit && block <= 256*blockUnit && block&(block-1) == 0, "block size")
	v := VHDX{
		Bytes:        int64(size),
		Differencing: le.Uint32(parameters[4:])&2 != 0,
		Dirty:        [16]byte(header[48:]) != [16]byte{}, // It names a log.
	}
	tableAt := region(blockTableRegion)
	if first, present := blockPlace(r.read(tableAt, 8)); present {
		v.GPT = string(r.read(first+sector, 8)) == "EFI PART"
	}
	// Replaying a log may lengthen the file, so only a closed one can be judged.
	if r.err == nil && !v.Dirty {
		r.read(r.lastByte(tableAt, size, block, sector), 1)
	}
	if r.err != nil {
		return VHDX{}, r.err
	}
	return v, nil
}

// blockPlace reads an entry of the block table.
func blockPlace(entry []byte) (at uint64, present bool) {
	bits := le.Uint64(entry)
	return bits &^ (blockUnit - 1), bits&7 == blockPresent
}

// vhdxReader keeps its first error, and reads zeros from then on.
type vhdxReader struct {
	file io.ReaderAt
	err  error
}

func (r *vhdxReader) require(ok bool, what string) {
	if !ok && r.err == nil {
		r.err = fmt.Errorf("%w: its %s is wrong", ErrNotVHDX, what)
	}
}

func (r *vhdxReader) read(at uint64, n int) []byte {
	data := make([]byte, n)
	if r.require(at <= 2*maxDiskBytes, "layout"); r.err != nil {
		return data
	}
	got, err := r.file.ReadAt(data, int64(at))
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	if got < n && r.err == nil {
		r.err = fmt.Errorf("%w: it ends too soon, as a copy that did not finish does", ErrNotVHDX)
	}
	return data
}

// lastByte returns the furthest place at which the block table has content of the disk.
func (r *vhdxReader) lastByte(tableAt, size, block, sector uint64) (last uint64) {
	chunk := chunkSectors * sector
	// Each chunk's entries are followed by one for its bitmap.
	for start := uint64(0); start < size && r.err == nil; start, tableAt = start+chunk, tableAt+8*(chunk/block+1) {
		content := min(chunk, size-start)
		entries := r.read(tableAt, int(8*((content+block-1)/block)))
		for done := uint64(0); done < content; done, entries = done+block, entries[8:] {
			if at, present := blockPlace(entries); present {
				r.require(at <= 2*maxDiskBytes, "layout")
				last = max(last, at+min(block, content-done)-1)
			}
		}
	}
	return last
}

// header returns the later of the two headers that are whole.
func (r *vhdxReader) header() []byte {
	first, second := r.read(section, headerBytes), r.read(2*section, headerBytes)
	if signed(second, "head") && (!signed(first, "head") || le.Uint64(second[8:]) > le.Uint64(first[8:])) {
		return second
	}
	r.require(signed(first, "head"), "header")
	return first
}

// entry returns what follows a GUID in a table.
func (r *vhdxReader) entry(table []byte, count uint32, id string) []byte {
	for ; count > 0 && len(table) >= entryBytes; count, table = count-1, table[entryBytes:] {
		if string(table[:len(id)]) == id {
			return table[len(id):entryBytes]
		}
	}
	r.require(false, "list of parts")
	return make([]byte, entryBytes)
}

// signed checks a signature, and the checksum that follows it.
func signed(data []byte, signature string) bool {
	blank := bytes.Clone(data)
	clear(blank[4:8])
	return bytes.HasPrefix(data, []byte(signature)) && crc32.Checksum(blank, crc32.MakeTable(crc32.Castagnoli)) == le.Uint32(data[4:])
}
