package wine

import (
	"bytes"
	"debug/pe"
	"encoding/binary"
)

// forwarder returns a library with no code, whose one export is another library's.
func forwarder(export, target string) []byte {
	const page, exportsAt, headerAt = 0x1000, 0x1000, 0x40
	// The export directory, its three tables of one entry each, and two names.
	const addresses, names, ordinals, nameAt = exportsAt + 40, exportsAt + 44, exportsAt + 48, exportsAt + 52
	targetAt := uint32(nameAt + len(export) + 1)
	header := pe.OptionalHeader64{
		Magic: 0x20b, ImageBase: 0x180000000, SectionAlignment: page, FileAlignment: page, MajorSubsystemVersion: 6,
		SizeOfImage: 2 * page, SizeOfHeaders: page, Subsystem: pe.IMAGE_SUBSYSTEM_WINDOWS_CUI, NumberOfRvaAndSizes: 16,
		DllCharacteristics: pe.IMAGE_DLLCHARACTERISTICS_DYNAMIC_BASE | pe.IMAGE_DLLCHARACTERISTICS_NX_COMPAT,
		DataDirectory:      [16]pe.DataDirectory{{VirtualAddress: exportsAt, Size: page}},
	}
	var file bytes.Buffer
	write := func(values ...any) {
		for _, v := range values {
			_ = binary.Write(&file, binary.LittleEndian, v) // All have a fixed size.
		}
	}
	padTo := func(offset int) { file.Write(make([]byte, offset-file.Len())) }
	write([]byte("MZ"))
	padTo(headerAt - 4)
	write(uint32(headerAt), []byte("PE\x00\x00"), pe.FileHeader{
		Machine: pe.IMAGE_FILE_MACHINE_AMD64, NumberOfSections: 1, SizeOfOptionalHeader: uint16(binary.Size(header)),
		Characteristics: pe.IMAGE_FILE_EXECUTABLE_IMAGE | pe.IMAGE_FILE_LARGE_ADDRESS_AWARE | pe.IMAGE_FILE_DLL,
	}, header, pe.SectionHeader32{
		Name: [8]byte([]byte(".edata\x00\x00")), VirtualSize: page, VirtualAddress: exportsAt, SizeOfRawData: page, PointerToRawData: exportsAt,
		Characteristics: pe.IMAGE_SCN_CNT_INITIALIZED_DATA | pe.IMAGE_SCN_MEM_READ,
	})
	padTo(exportsAt)
	write([]uint32{0, 0, 0, nameAt, 1, 1, 1, addresses, names, ordinals, targetAt, nameAt, 0}, []byte(export+"\x00"+target+"\x00"))
	padTo(2 * page)
	return file.Bytes()
}
