package settings

// The caps on vendors' tool calls, Cua links and elements.
var (
	TurnCalls       = limit("turn_calls", 64, "Items in one turn that is sent to a vendor's route.")
	ShellCommandS   = limit("shell_command_s", 120, "Seconds that a command of Anthropic's bash tool may take.")
	ToolOutputChars = limit("tool_output_chars", 16_000, "Characters that Anthropic's bash tool and text editor show of an output or a file.")
	EditorBytes     = limit("editor_bytes", 4<<20, "Size of a file in Anthropic's text editor.")
	EditorUndoBytes = limit("editor_undo_bytes", 16<<20, "Size of the earlier versions that the text editor keeps for one sandbox.")
	CuaLinks        = limit("cua_links", 64, "Cua links that one token has made for one sandbox.")
	CuaReadBytes    = limit("cua_read_bytes", 7<<20, "Bytes of a file that one Cua command reads.")
	Elements        = limit("elements", 1000, "Elements in one list.")
	ElementChars    = limit("element_chars", 2000, "Characters in an element's name, and in its value.")
)
