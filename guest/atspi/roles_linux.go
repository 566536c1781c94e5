package atspi

import "belljar/guest/wire"

// sort says what there is to know about a role's objects.
type sort int

const (
	// box only holds others, and is listed if it has a name.
	box sort = iota
	// region is listed if it has a name or holds something that is listed.
	region
	// content is listed if it has a name.
	content
	// control is always listed, with its states.
	control
	// field is a control that holds text.
	field
	// gauge is a control that holds a number.
	gauge
)

type role struct {
	name string
	sort sort
}

// Some of AT-SPI's numbers for roles.
const (
	roleScrollPane = 49
	roleDocument   = 95
	roleLink       = 88
	roleComboBox   = 11
	roleStatic     = 116
)

// roles gives AT-SPI's roles the names that they have on the web, which models know.
var roles = map[uint32]role{
	2: {"alert", region}, 7: {"checkbox", control}, 8: {"menuitemcheckbox", control}, 10: {"columnheader", content},
	roleComboBox: {"combobox", control}, 16: {"dialog", region}, 19: {"dialog", region}, 26: {"image", content}, 27: {"image", content},
	29: {"text", content}, 31: {"list", region}, 32: {"listitem", content}, 33: {"menu", control}, 34: {"menubar", region},
	35: {"menuitem", control}, 37: {"tab", control}, 38: {"tablist", region}, 40: {wire.RolePassword, control}, 41: {"menu", region},
	42: {"progressbar", gauge}, 43: {"button", control}, 44: {"radio", control}, 45: {"menuitemradio", control},
	47: {"rowheader", content}, 51: {"slider", gauge}, 52: {"spinbutton", field}, 54: {"status", region}, 55: {"table", region},
	56: {"cell", content}, 57: {"columnheader", content}, 58: {"rowheader", content}, 60: {"terminal", field}, 61: {"textbox", field},
	62: {"button", control}, 63: {"toolbar", region}, 64: {"tooltip", content}, 65: {"tree", region}, 66: {"table", region},
	79: {"textbox", field}, 83: {"heading", content}, 87: {"form", region}, roleLink: {"link", control}, 90: {"row", region},
	91: {"treeitem", control}, roleDocument: {"document", control}, 98: {"listbox", control}, 101: {"alert", region},
	103: {"meter", gauge}, 106: {"audio", control}, 107: {"video", control}, 109: {"article", region}, 110: {"region", region},
	roleStatic: {"text", content}, 129: {"button", control}, 130: {"switch", control},
}

func roleOf(number uint32) role {
	if r, ok := roles[number]; ok {
		return r
	}
	return role{"group", box}
}

// Some of AT-SPI's numbers for states.
const (
	active    = 1
	busy      = 3
	checked   = 4
	defunct   = 6
	expanded  = 10
	focused   = 12
	pressed   = 20
	selected  = 23
	sensitive = 24
	showing   = 25
	required  = 33
	invalid   = 36
)

// states is a set of bits. It is empty if the object did not answer.
type states []uint32

func (s states) has(state int) bool { return state/32 < len(s) && s[state/32]>>(state%32)&1 == 1 }

func (s states) words() (words []string) {
	holds := map[string]bool{
		"focused": s.has(focused), "checked": s.has(checked) || s.has(pressed), "selected": s.has(selected), "expanded": s.has(expanded),
		"disabled": s.has(showing) && !s.has(sensitive), "required": s.has(required), "invalid": s.has(invalid),
	}
	for _, word := range wire.ElementStates {
		if holds[word] {
			words = append(words, word)
		}
	}
	return words
}
