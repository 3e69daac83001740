package check

import (
	"math"
	"math/bits"
	"strings"
	"unicode"
)

// mostWords bounds the work of comparing two texts, which grows with the product of their lengths.
const mostWords = 20_000

// words cuts text into lower-case runs of letters and digits. In scripts that
// are written without spaces, each character is a word.
func words(text string) []string {
	var found []string
	text = strings.ToLower(text) + " "
	start := -1
	for i, r := range text {
		alone := r >= 0x0E00 && unicode.IsLetter(r) && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
		inWord := !alone && (unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r))
		if start >= 0 && !inWord {
			found = append(found, text[start:i])
			start = -1
		}
		if alone {
			found = append(found, string(r))
		} else if inWord && start < 0 {
			start = i
		}
		if len(found) >= mostWords {
			break
		}
	}
	return found
}

// rougeL is the F1 of the longest common subsequence of words.
func rougeL(text, reference []string) float64 {
	if len(text)+len(reference) == 0 {
		return 1
	}
	return 2 * float64(commonSubsequence(text, reference)) / float64(len(text)+len(reference))
}

// commonSubsequence fills the usual table 64 columns at a time, as the bits of
// a word (Crochemore, Iliopoulos, Pinzon and Reid, 2001).
func commonSubsequence(a, b []string) int {
	ids := map[string]int{}
	for _, word := range a {
		if ids[word] == 0 {
			ids[word] = len(ids) + 1
		}
	}
	rows := make([]int, len(b))
	for i, word := range b {
		rows[i] = ids[word]
	}
	length := 0
	matches := make([]uint64, len(ids)+1)
	carries := make([]uint64, len(b))
	for from := 0; from < len(a); from += 64 {
		columns := a[from:min(from+64, len(a))]
		for bit, word := range columns {
			matches[ids[word]] |= 1 << bit
		}
		row := ^uint64(0)
		for i, id := range rows {
			var sum uint64
			sum, carries[i] = bits.Add64(row, row&matches[id], carries[i])
			row = sum | row&^matches[id]
		}
		length += bits.OnesCount64(^row)
		clear(matches)
	}
	return length
}

// bleu is sentence BLEU up to 4-grams, or as long as the text has any. An order
// with no match counts a half, the next a quarter and so on (Chen and Cherry, 2014).
func bleu(text, reference []string) float64 {
	if len(text)+len(reference) == 0 {
		return 1
	}
	orders := min(4, len(text))
	logSum := 0.0
	smoothed := 1.0
	for n := 1; n <= max(orders, 1); n++ {
		matched := float64(sharedGrams(text, reference, n))
		if matched == 0 && n == 1 {
			return 0
		}
		if matched == 0 {
			smoothed /= 2
			matched = smoothed
		}
		logSum += math.Log(matched / float64(len(text)-n+1))
	}
	brevity := min(0, 1-float64(len(reference))/float64(len(text)))
	return math.Exp(brevity + logSum/float64(orders))
}

func sharedGrams(text, reference []string, n int) (shared int) {
	gram := func(words []string) (g [4]string) {
		copy(g[:n], words)
		return g
	}
	left := make(map[[4]string]int, len(reference))
	for i := 0; i+n <= len(reference); i++ {
		left[gram(reference[i:])]++
	}
	for i := 0; i+n <= len(text); i++ {
		if g := gram(text[i:]); left[g] > 0 {
			left[g]--
			shared++
		}
	}
	return shared
}
