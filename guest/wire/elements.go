package wire

// The calls on the accessibility tree, which only some guests serve.
const (
	OpElements Op = "elements" // ElementQuery → Elements
	OpLocate   Op = "locate"   // ElementID → Area, a part of the element that a click would hit
)

// ElementQuery asks for at most Max elements, with MaxChars in each name and value.
type ElementQuery struct {
	Max      int `json:"max"`
	MaxChars int `json:"max_chars"`
}

// Area is a rectangle of the screen.
type Area struct {
	X      int `json:"x"`
	Y      int `json:"y"`
	Width  int `json:"width"`
	Height int `json:"height"`
}

// ElementID names an element. No element has the number 0.
type ElementID struct {
	ID uint32 `json:"id"`
}

// Element is something that can be seen, as its app describes it.
type Element struct {
	ID     uint32 `json:"id"`
	Parent uint32 `json:"parent,omitempty"`
	Role   string `json:"role"`
	Name   string `json:"name,omitempty"`
	Value  string `json:"value,omitempty"`
	// States are some of ElementStates.
	States []string `json:"states,omitempty"`
	Area
}

// RolePassword is the role of a field whose value is never read.
const RolePassword = "password"

// ElementStates are the states that an element may have.
var ElementStates = []string{"focused", "checked", "selected", "expanded", "disabled", "required", "invalid"}

// Elements has the top window first, and each element before those that it holds.
type Elements struct {
	Elements  []Element `json:"elements"`
	Truncated bool      `json:"truncated,omitempty"`
}
