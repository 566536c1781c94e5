package icons

import "encoding/binary"

// Sizes are those that Windows and Linux desktops ask for.
var Sizes = []int{16, 20, 24, 32, 40, 48, 64, 128, 256}

// ICO returns the program's icon as a Windows icon file, with a PNG for each of Sizes.
func ICO() []byte {
	const headerBytes, entryBytes = 6, 16
	head := []byte{0, 0, 1, 0, byte(len(Sizes)), 0}
	var images []byte
	for _, size := range Sizes {
		image := PNG(size)
		// 256 is written as 0. Then: no colour table, one plane, 32 bits a pixel.
		head = append(head, byte(size), byte(size), 0, 0, 1, 0, 32, 0)
		head = binary.LittleEndian.AppendUint32(head, uint32(len(image)))
		head = binary.LittleEndian.AppendUint32(head, uint32(headerBytes+entryBytes*len(Sizes)+len(images)))
		images = append(images, image...)
	}
	return append(head, images...)
}

// icnsKinds are the entries that hold a PNG. macOS scales the 16-point icon of a
// plain display from ic11, as some versions misread a PNG in that size's own entry.
var icnsKinds = []struct {
	kind string
	size int
}{{"ic11", 32}, {"ic12", 64}, {"ic07", 128}, {"ic13", 256}, {"ic08", 256}, {"ic14", 512}, {"ic09", 512}, {"ic10", 1024}}

// ICNS returns the program's icon as a macOS icon file.
func ICNS() []byte {
	var entries []byte
	for _, k := range icnsKinds {
		// On Apple's grid the tile takes 824 pixels of 1024.
		entries = append(entries, chunk(k.kind, appPNG(k.size, k.size*100/1024))...)
	}
	return chunk("icns", entries)
}

func chunk(kind string, data []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte(kind), uint32(8+len(data))), data...)
}
