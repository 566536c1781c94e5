package keys

import (
	"strconv"
	"strings"
)

// spellings lists each key's names, X11's first, in lower case and without
// separators: "pagedown" stands for Page_Down, PageDown and "page down" too.
var spellings = map[Keysym]string{
	0xffe1: "shiftl shift shiftleft leftshift lshift",
	0xffe2: "shiftr shiftright rightshift rshift",
	0xffe3: "controll control ctrl ctl ctrll controlleft ctrlleft leftcontrol leftctrl lctrl controlormeta", //nolint:misspell // Control_L.
	0xffe4: "controlr ctrlr controlright ctrlright rightcontrol rightctrl rctrl",
	0xffe9: "altl alt option opt optionl altleft optionleft leftalt lalt",
	0xffea: "altr optionr altright optionright rightalt ralt",
	0xffeb: "superl super meta cmd command win windows os metal cmdl winl superleft metaleft winleft osleft",
	0xffec: "superr metar cmdr winr superright metaright winright osright",
	0xffed: "hyperl hyper",
	0xffee: "hyperr",
	0xfe03: "isolevel3shift altgr altgraph",
	0xff7e: "modeswitch modechange",
	0xff20: "multikey compose",
	0xffe5: "capslock caps",
	0xff7f: "numlock",
	0xff14: "scrolllock",

	0xff08: "backspace bksp",
	0xff09: "tab",
	0xfe20: "isolefttab backtab",
	0xff0a: "linefeed",
	0xff0b: "clear",
	0xff0d: "return enter",
	0xff13: "pause",
	0xff15: "sysreq",
	0xff1b: "escape esc",
	0xffff: "delete del forwarddelete",
	0xff50: "home",
	0xff51: "left arrowleft leftarrow",
	0xff52: "up arrowup uparrow",
	0xff53: "right arrowright rightarrow",
	0xff54: "down arrowdown downarrow",
	0xff55: "prior pageup pgup",
	0xff56: "next pagedown pgdn pgdown",
	0xff57: "end",
	0xff58: "begin",
	0xff60: "select",
	0xff61: "print printscreen prtsc prtscr prntscrn",
	0xff62: "execute",
	0xff63: "insert ins",
	0xff65: "undo",
	0xff66: "redo again",
	0xff67: "menu contextmenu apps",
	0xff68: "find",
	0xff69: "cancel",
	0xff6a: "help",
	0xff6b: "break",

	0xff80: "kpspace",
	0xff89: "kptab",
	0xff8d: "kpenter numpadenter",
	0xff95: "kphome",
	0xff96: "kpleft",
	0xff97: "kpup",
	0xff98: "kpright",
	0xff99: "kpdown",
	0xff9a: "kpprior kppageup",
	0xff9b: "kpnext kppagedown",
	0xff9c: "kpend",
	0xff9d: "kpbegin",
	0xff9e: "kpinsert",
	0xff9f: "kpdelete",
	0xffaa: "kpmultiply numpadmultiply multiply",
	0xffab: "kpadd numpadadd add",
	0xffac: "kpseparator numpadcomma separator",
	0xffad: "kpsubtract numpadsubtract subtract",
	0xffae: "kpdecimal numpaddecimal decimal",
	0xffaf: "kpdivide numpaddivide divide",
	0xffbd: "kpequal numpadequal",

	0x1008ff02: "xf86monbrightnessup brightnessup",
	0x1008ff03: "xf86monbrightnessdown brightnessdown",
	0x1008ff11: "xf86audiolowervolume audiovolumedown volumedown mediavolumedown",
	0x1008ff12: "xf86audiomute audiovolumemute volumemute mediavolumemute",
	0x1008ff13: "xf86audioraisevolume audiovolumeup volumeup mediavolumeup",
	0x1008ff14: "xf86audioplay mediaplaypause mediaplay playpause",
	0x1008ff15: "xf86audiostop mediastop",
	0x1008ff16: "xf86audioprev mediatrackprevious mediaprevious prevtrack",
	0x1008ff17: "xf86audionext mediatracknext medianext nexttrack",
	0x1008ff18: "xf86homepage browserhome",
	0x1008ff1b: "xf86search browsersearch",
	0x1008ff26: "xf86back browserback",
	0x1008ff27: "xf86forward browserforward",
	0x1008ff28: "xf86stop browserstop",
	0x1008ff29: "xf86refresh browserrefresh",
	0x1008ff30: "xf86favorites browserfavorites",
	0x1008ff31: "xf86audiopause mediapause",
	0x1008ff57: "xf86copy copy",
	0x1008ff58: "xf86cut cut",
	0x1008ff6d: "xf86paste paste",
	0x1008ff73: "xf86reload",

	' ':  "space spacebar",
	'!':  "exclam exclamation",
	'"':  "quotedbl doublequote",
	'#':  "numbersign hash",
	'$':  "dollar",
	'%':  "percent",
	'&':  "ampersand",
	'\'': "apostrophe quoteright quote",
	'(':  "parenleft",
	')':  "parenright",
	'*':  "asterisk",
	'+':  "plus",
	',':  "comma",
	'-':  "minus dash",
	'.':  "period dot",
	'/':  "slash",
	':':  "colon",
	';':  "semicolon",
	'<':  "less",
	'=':  "equal equals",
	'>':  "greater",
	'?':  "question",
	'@':  "at",
	'[':  "bracketleft",
	'\\': "backslash",
	']':  "bracketright",
	'^':  "asciicircum caret",
	'_':  "underscore",
	'`':  "grave quoteleft backquote backtick",
	'{':  "braceleft",
	'|':  "bar pipe",
	'}':  "braceright",
	'~':  "asciitilde tilde",

	unicodeBase + '€': "eurosign euro",
}

// latin1 holds X11's names for the characters from U+00A0 on, in order.
const latin1 = `
	nobreakspace exclamdown cent sterling currency yen brokenbar section diaeresis copyright ordfeminine
	guillemotleft notsign hyphen registered macron degree plusminus twosuperior threesuperior acute mu
	paragraph periodcentered cedilla onesuperior masculine guillemotright onequarter onehalf
	threequarters questiondown Agrave Aacute Acircumflex Atilde Adiaeresis Aring AE Ccedilla Egrave
	Eacute Ecircumflex Ediaeresis Igrave Iacute Icircumflex Idiaeresis ETH Ntilde Ograve Oacute
	Ocircumflex Otilde Odiaeresis multiply Oslash Ugrave Uacute Ucircumflex Udiaeresis Yacute THORN
	ssharp agrave aacute acircumflex atilde adiaeresis aring ae ccedilla egrave eacute ecircumflex
	ediaeresis igrave iacute icircumflex idiaeresis eth ntilde ograve oacute ocircumflex otilde
	odiaeresis division oslash ugrave uacute ucircumflex udiaeresis yacute thorn ydiaeresis`

// whitespace holds the keys that trimming a name would lose.
var whitespace = map[string]Keysym{" ": ' ', "\t": 0xff09, "\n": 0xff0d, "\r": 0xff0d, "\r\n": 0xff0d}

// table finds a key by any spelling. capitals holds the few names, such as
// Eacute, that differ from another only by case.
var table, capitals = index()

func index() (table, capitals map[string]Keysym) {
	table, capitals = map[string]Keysym{}, map[string]Keysym{}
	for i, name := range strings.Fields(latin1) {
		if key := 0xa0 + Keysym(i); key.IsCapital() {
			capitals[name] = key
		} else {
			table[name] = key
		}
	}
	for key, names := range spellings {
		for name := range strings.FieldsSeq(names) {
			table[name] = key
		}
	}
	for n := range 35 {
		table["f"+strconv.Itoa(n+1)] = 0xffbe + Keysym(n)
	}
	for n := range 10 {
		digit := strconv.Itoa(n)
		table["digit"+digit] = '0' + Keysym(n)
		for _, prefix := range []string{"kp", "numpad", "num"} {
			table[prefix+digit] = 0xffb0 + Keysym(n)
		}
	}
	for letter := 'a'; letter <= 'z'; letter++ {
		table["key"+string(letter)] = Keysym(letter)
	}
	return table, capitals
}
