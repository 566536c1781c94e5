package icons

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	imagedraw "image/draw"
	"image/png"
	"os"
	"path/filepath"
	"testing"
)

// checkPNG wants a tile with a jar on it: clear in the corner, and both dark and white inside.
func checkPNG(t *testing.T, data []byte, size int) {
	t.Helper()
	img, err := png.Decode(bytes.NewReader(data))
	if err != nil || img.Bounds() != image.Rect(0, 0, size, size) {
		t.Fatalf("want a PNG of %d pixels: %v", size, err)
	}
	_, _, _, corner := img.At(0, 0).RGBA()
	tile, _, _, solid := img.At(size/7, size/2).RGBA()
	window, _, _, _ := img.At(size*2/5, size*3/5).RGBA()
	if corner > 0x2000 || solid != 0xffff || tile > 0x4000 || window < 0xf000 {
		t.Errorf("at %d pixels the corner's alpha is %#x, the tile's %#x, its red %#x and the window's %#x", size, corner, solid, tile, window)
	}
}

func TestICOHoldsEachSize(t *testing.T) {
	file := ICO()
	if !bytes.HasPrefix(file, []byte{0, 0, 1, 0, byte(len(Sizes)), 0}) {
		t.Fatalf("the header is %x", file[:6])
	}
	for i, size := range Sizes {
		entry := file[6+16*i:]
		if int(entry[0]) != size%256 || entry[1] != entry[0] {
			t.Errorf("the entry for %d says %d by %d", size, entry[0], entry[1])
		}
		checkPNG(t, file[binary.LittleEndian.Uint32(entry[12:]):][:binary.LittleEndian.Uint32(entry[8:])], size)
	}
}

func TestICNSHoldsEachSize(t *testing.T) {
	file := ICNS()
	if string(file[:4]) != "icns" || int(binary.BigEndian.Uint32(file[4:])) != len(file) {
		t.Fatalf("the header of %d bytes is %x", len(file), file[:8])
	}
	sizes := map[string]int{"ic07": 128, "ic08": 256, "ic09": 512, "ic10": 1024, "ic11": 32, "ic12": 64, "ic13": 256, "ic14": 512}
	for rest := file[8:]; len(rest) > 0; {
		kind, length := string(rest[:4]), binary.BigEndian.Uint32(rest[4:])
		checkPNG(t, rest[8:length], sizes[kind])
		delete(sizes, kind)
		rest = rest[length:]
	}
	if len(sizes) > 0 {
		t.Errorf("missing: %v", sizes)
	}
}

func TestTemplatesAreBlackShapesThatDiffer(t *testing.T) {
	last := 0
	for i, svg := range [][]byte{IdleTemplate, TroubleTemplate, BusyTemplate} {
		pixels, inked := Draw(svg, 36).Pix, 0
		for p := 0; p < len(pixels); p += 4 {
			if pixels[p]|pixels[p+1]|pixels[p+2] != 0 {
				t.Fatalf("template %d has a colour", i)
			}
			inked += int(pixels[p+3] >> 7)
		}
		if inked < last+40 {
			t.Errorf("template %d has %d pixels, and the one before %d", i, inked, last)
		}
		last = inked
	}
	saveSheet(t)
}

// saveSheet leaves a picture of every icon at its sizes, on light and on dark.
func saveSheet(t *testing.T) {
	dir := os.Getenv("BELLJAR_TEST_SHOTS")
	if dir == "" {
		return
	}
	sheet := image.NewNRGBA(image.Rect(0, 0, 760, 700))
	for row, back := range []color.Gray{{0xf2}, {0x30}} {
		imagedraw.Draw(sheet, image.Rect(0, 350*row, 760, 700), image.NewUniform(back), image.Point{}, imagedraw.Src)
		at := image.Pt(12, 350*row+12)
		place := func(img image.Image) {
			imagedraw.Draw(sheet, img.Bounds().Add(at), img, image.Point{}, imagedraw.Over)
			at.X += img.Bounds().Dx() + 12
		}
		for _, size := range Sizes {
			img, _ := png.Decode(bytes.NewReader(PNG(size)))
			place(img)
		}
		at = image.Pt(12, at.Y+276)
		for _, svg := range [][]byte{Idle, Busy, Trouble, IdleTemplate, BusyTemplate, TroubleTemplate} {
			place(Draw(svg, 18))
			place(Draw(svg, 36))
		}
	}
	if err := os.WriteFile(filepath.Join(dir, "icons.png"), Encode(sheet), 0o644); err != nil {
		t.Error(err)
	}
}
