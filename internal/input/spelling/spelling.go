// Package spelling finds the word that a user meant, for every "did you mean".
package spelling

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Meant returns the first of the words that are nearest to the typed one. It
// returns false if none is near enough to be a slip of the hand.
func Meant[T ~string](typed T, words []T) (meant T, found bool) {
	lower := strings.ToLower(string(typed))
	length := utf8.RuneCountInString(lower)
	// Short words are all near one another, so they are allowed fewer slips.
	allowed := min(2, (length+2)/5)
	for _, word := range words {
		if word == typed || length > len(word)+allowed {
			continue
		}
		if n := slips(lower, strings.ToLower(string(word))); n <= allowed {
			meant, found, allowed = word, true, n-1
		}
	}
	return meant, found
}

// slips counts the edits between two words. Letters that changed places are one.
func slips(a, b string) int {
	edits := levenshtein.ComputeDistance(a, b)
	if edits == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b)))) {
		return 1
	}
	return edits
}
