package status

import (
	"strings"
	"unicode"
)

const clipBytes = 400

// Clip bounds a user's text before it is repeated in status, Events and the store.
func Clip(text string) string {
	if len(text) <= clipBytes {
		return text
	}
	return strings.ToValidUTF8(text[:clipBytes], "") + "..."
}

// Printable makes a user's text safe for a terminal and for one line.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}
