package secret

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	alphanumerics = regexp.MustCompile(`[A-Za-z0-9]+`)
	// humps are what a name such as "Top10Shows" is made of. A token has many short ones.
	humps        = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+|[0-9]+`)
	numberedWord = regexp.MustCompile(`^[A-Za-z]+[0-9]{0,4}$`)
	year         = regexp.MustCompile(`^(?:19|20)[0-9]{2}$`)
)

// usualPairs are the consonants that often stand side by side in words.
const usualPairs = "bb bl br bs cc ch ck cl cr cs ct dc dd dg dl dr ds ff fl fr ft gg gh gl gn gr gs gt hn hr " +
	"ht kl kn ks lb lc ld lf lg lk ll lm lp ls lt lv mb mm mn mp ms nc nd nf ng nk nl nn ns nt nv ph pl pp pr ps " +
	"pt rb rc rd rf rg rk rl rm rn rp rr rs rt rv sc sh sk sl sm sn sp ss st sw tc th tl tr ts tt tw wh wl wn wr " +
	"ws xc xp xt"

// looksRandom reports whether text seems to be, or to hold, something that a machine made up.
func looksRandom(text string) bool {
	if slices.ContainsFunc(alphanumerics.FindAllString(text, -1), randomRun) {
		return true
	}
	size, digits := count(text, isAlphanumeric), count(text, unicode.IsDigit)
	return size >= 8 && digits > 0 && digits < size && size < 3*len(humps.FindAllString(text, -1))
}

func randomRun(run string) bool {
	size, digits, n := len(run), count(run, unicode.IsDigit), len(humps.FindAllString(run, -1))
	switch {
	case size < 6:
		return false
	case size >= 24, n >= 3 && size < 4*n:
		return true
	case !numberedWord.MatchString(run):
		return size >= stretch || size >= 8 && digits >= 5
	}
	return size >= 8 && unpronounceable(fold(run[:size-digits]))
}

func unpronounceable(word string) bool {
	odd := 0
	for i := range len(word) - 1 {
		pair := word[i : i+2]
		if !strings.ContainsAny(pair, "aeiouy") && !strings.Contains(usualPairs, pair) ||
			pair[0] == 'q' && pair[1] != 'u' {
			odd++
		}
	}
	return odd >= 2 && odd*6 >= len(word)
}

// unmistakable reports whether a value would hardly be in a text by chance:
// it is long, or like "hunter2" it is neither a word nor a number.
func unmistakable(value string) bool {
	size, letters := utf8.RuneCountInString(value), count(value, unicode.IsLetter)
	wordy := count(value, func(r rune) bool { return unicode.IsMark(r) || strings.ContainsRune(" .-_'/", r) })
	return size >= stretch || size >= 6 && letters > 0 && letters+wordy < size
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func count(text string, is func(rune) bool) (n int) {
	for _, r := range text {
		if is(r) {
			n++
		}
	}
	return n
}
