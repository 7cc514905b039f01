// Package plaintext makes what users and other programs have written safe to repeat.
package plaintext

import (
	"strings"
	"unicode"
)

const clipBytes = 400

// Clip makes a text one printable line of bounded length, for status, Events, records and the store.
func Clip(text string) string {
	if len(text) > clipBytes {
		text = strings.ToValidUTF8(text[:clipBytes], "") + "..."
	}
	return Printable(text)
}

// Printable makes a text safe for a terminal and for one line.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}
