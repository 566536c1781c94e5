package actions

import (
	"context"
	"image"
	"strconv"
	"strings"

	"belljar/app/fault"
)

// ElementName is an element's id in the API.
func ElementName(id uint32) string {
	if id == 0 {
		return ""
	}
	return "e" + strconv.FormatUint(uint64(id), 10)
}

func parseElement(name string) (uint32, error) {
	id, err := strconv.ParseUint(strings.TrimPrefix(fold(name), "e"), 10, 32)
	if err != nil || id == 0 {
		return 0, invalid("%.40q is not the id of an element.", name).WithHint("Use one from the list of elements, such as e12.")
	}
	return uint32(id), nil
}

// locate finds an element when its click is due, since earlier actions may have moved it.
func (d *Driver) locate(ctx context.Context, id uint32) (image.Point, error) {
	seen, err := d.guest.Locate(ctx, id)
	width, height := d.screen.Size()
	switch seen = seen.Intersect(image.Rect(0, 0, width, height)); {
	case fault.Is(err, fault.NotFound):
		err = fault.New(fault.NotFound, "There is no element %s any more. List the elements again.", ElementName(id))
	case err == nil && seen.Empty():
		err = fault.New(fault.Conflict, "The element %s is scrolled away, hidden or behind a window. List the elements again.", ElementName(id))
	}
	return seen.Min.Add(seen.Max).Div(2), err
}
