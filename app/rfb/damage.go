package rfb

import "image"

// maxDamage keeps an update's count of pieces within its 16 bits.
const maxDamage = 64

// addDamage adds the parts of areas that are within bounds. The result is
// short, and never covers more pixels than the box around it does.
func addDamage(damage []image.Rectangle, bounds image.Rectangle, areas ...image.Rectangle) []image.Rectangle {
	for _, area := range areas {
		if area = area.Intersect(bounds); !area.Empty() {
			damage = append(damage, area)
		}
	}
	var box image.Rectangle
	pixels := 0
	for _, area := range damage {
		box = box.Union(area)
		pixels += area.Dx() * area.Dy()
	}
	if len(damage) > maxDamage || pixels > box.Dx()*box.Dy() {
		return []image.Rectangle{box}
	}
	return damage
}
