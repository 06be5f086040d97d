package recordfile

// formula reports whether a spreadsheet would run text, or would once an apostrophe is taken off it.
func formula(text string) bool {
	for i := range len(text) {
		switch text[i] {
		case '=', '+', '-', '@', '\t', '\r':
			return true
		case '\'', ' ':
		default:
			return false
		}
	}
	return false
}

// unguard takes off the apostrophe that an export puts before a formula.
func unguard(text string) string {
	if text != "" && text[0] == '\'' && formula(text) {
		return text[1:]
	}
	return text
}
