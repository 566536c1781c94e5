// Package mkfs makes an empty ext4 file system for an image that has no mke2fs.
// It writes one block group, and leaves growing that to the kernel.
package mkfs

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"time"
)

const (
	blockSize = 4096
	blocks    = 8 * blockSize
	inodeSize = 256
	inodes    = 8192
	extraSize = 32 // of an inode, beyond ext2's 128 bytes

	// The blocks that are in use, which start with the superblock.
	descriptorsAt = 1
	blockBitmapAt = 2
	inodeBitmapAt = 3
	inodeTableAt  = 4
	rootAt        = inodeTableAt + inodes*inodeSize/blockSize
	lostFoundAt   = rootAt + 1
	journalAt     = lostFoundAt + 1
	journalBlocks = 16384
	usedBlocks    = journalAt + journalBlocks

	rootInode, journalInode, lostFoundInode = 2, 8, 11
	usedInodes                              = lostFoundInode
)

// Bytes is the size of the file system.
const Bytes = blocks * blockSize

// fields are little-endian values by their offsets, as in the kernel's Documentation/filesystems/ext4.
type fields map[int]any

func (f fields) pack(size int) []byte {
	data := make([]byte, size)
	for at, value := range f {
		if _, err := binary.Encode(data[at:], binary.LittleEndian, value); err != nil {
			panic(err)
		}
	}
	return data
}

// Format writes the file system to a disk that holds only zeros. The superblock
// comes last, so a format that was cut short is none.
func Format(disk *os.File) error {
	var id, hashSeed [16]byte
	_, _ = rand.Read(id[:])
	_, _ = rand.Read(hashSeed[:])
	now := uint32(time.Now().Unix())
	parts := map[int64][]byte{
		descriptorsAt: descriptor(id),
		blockBitmapAt: bitmap(usedBlocks, blocks),
		inodeBitmapAt: bitmap(usedInodes, inodes),
		inodeTableAt: fields{
			(rootInode - 1) * inodeSize:      inode(0o40755, 3, rootAt, 1, now),
			(journalInode - 1) * inodeSize:   inode(0o100600, 1, journalAt, journalBlocks, now),
			(lostFoundInode - 1) * inodeSize: inode(0o40700, 2, lostFoundAt, 1, now),
		}.pack(blockSize),
		rootAt:      slices.Concat(entry(rootInode, ".", 12), entry(rootInode, "..", 12), entry(lostFoundInode, "lost+found", blockSize-24)),
		lostFoundAt: slices.Concat(entry(lostFoundInode, ".", 12), entry(rootInode, "..", blockSize-12)),
		journalAt:   journal(id),
	}
	for block, data := range parts {
		if err := put(disk, block*blockSize, data); err != nil {
			return err
		}
	}
	if err := disk.Sync(); err != nil {
		return err
	}
	return errors.Join(put(disk, 1024, superblock(id, hashSeed, now)), disk.Sync())
}

func put(disk io.WriterAt, at int64, data []byte) error {
	_, err := disk.WriteAt(data, at)
	return err
}

func superblock(id, hashSeed [16]byte, now uint32) []byte {
	const (
		compatible   = 0x4 | 0x8 | 0x20                     // has_journal, ext_attr, dir_index
		incompatible = 0x2 | 0x10 | 0x40 | 0x200            // filetype, meta_bg, extent, flex_bg
		readOnly     = 0x1 | 0x2 | 0x8 | 0x10 | 0x20 | 0x40 // sparse_super, large_file, huge_file, uninit_bg, dir_nlink, extra_isize
	)
	return fields{
		// The hundredth that is kept for root lets a disk that the user has filled still boot.
		0x00: []uint32{inodes, blocks, blocks / 100, blocks - usedBlocks, inodes - usedInodes},
		0x18: []uint32{2, 2, blocks, blocks, inodes}, // the sizes of a block and a cluster, then of a group
		0x30: now,
		0x36: []uint16{0xffff, 0xef53, 1, 1}, // never checked, the magic, clean, go on after errors
		0x40: now,
		0x4c: uint32(1), // revision
		0x54: uint32(lostFoundInode),
		0x58: uint16(inodeSize),
		0x5c: []uint32{compatible, incompatible, readOnly},
		0x68: id,
		0xe0: uint32(journalInode),
		0xec: hashSeed,
		0xfc: uint8(1), // half MD4

		0x100: uint32(0x4 | 0x8), // user_xattr, acl
		0x108: now,
		0x15c: []uint16{extraSize, extraSize},
		0x160: uint32(1), // the hash is signed
		0x174: uint8(4),  // 16 groups keep their tables together
	}.pack(1024)
}

func descriptor(id [16]byte) []byte {
	const folders, tableZeroed = 2, 0x4
	d := fields{
		0x00: []uint32{blockBitmapAt, inodeBitmapAt, inodeTableAt},
		0x0c: []uint16{blocks - usedBlocks, inodes - usedInodes, folders, tableZeroed},
		0x1c: uint16(inodes - usedInodes),
	}.pack(0x1e)
	group := make([]byte, 4)
	return binary.LittleEndian.AppendUint16(d, crc16(slices.Concat(id[:], group, d)))
}

func crc16(data []byte) uint16 {
	sum := uint16(0xffff)
	for _, b := range data {
		sum ^= uint16(b)
		for range 8 {
			sum = sum>>1 ^ 0xa001*(sum&1)
		}
	}
	return sum
}

// bitmap also marks all that lies past the end.
func bitmap(used, end int) []byte {
	bits := make([]byte, blockSize)
	for i := range 8 * blockSize {
		if i < used || i >= end {
			bits[i/8] |= 1 << (i % 8)
		}
	}
	return bits
}

// inode has one extent.
func inode(mode, links uint16, first, count, now uint32) []byte {
	const hasExtents = 0x80000
	return fields{
		0x00: mode,
		0x04: []uint32{count * blockSize, now, now, now},
		0x1a: links,
		0x1c: []uint32{count * blockSize / 512, hasExtents},
		0x28: []uint16{0xf30a, 1, 4}, // the magic, and one extent of four
		0x38: uint16(count),
		0x3c: first,
		0x80: uint16(extraSize),
	}.pack(inodeSize)
}

// entry names a folder.
func entry(number uint32, name string, size uint16) []byte {
	return fields{0: number, 4: size, 6: []byte{byte(len(name)), 2}, 8: []byte(name)}.pack(int(size))
}

func journal(id [16]byte) []byte {
	// The magic, version 2, its size, its first block and its first transaction, all big-endian.
	header, _ := binary.Append(nil, binary.BigEndian, []uint32{0xc03b3998, 4, 0, blockSize, journalBlocks, 1, 1})
	return fields{0: header, 0x30: id, 0x43: uint8(1)}.pack(blockSize)
}
