package rows

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/assay/assay/internal/prose"
)

// grouped matches a number with thousands marks: its whole part, and its fraction.
var grouped = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([+-]?[1-9]\d{0,2}(?:(?:,\d{3})+|(?:\.\d{3})+|(?:[ '’\x{a0}\x{202f}]\d{3})+))([.,]\d+)?$`)
})

// Number reads a finite number, with a decimal comma or thousands marks too.
// It refuses one that could be read two ways, such as 1,234 between semicolons.
func (v Value) Number() (float64, error) { return v.number(false) }

// Integer reads a whole number, exactly.
func (v Value) Integer() (int64, error) {
	if whole, err := strconv.ParseInt(v.text, 10, 64); err == nil {
		return whole, nil
	}
	if whole, err := strconv.ParseInt(strings.TrimSpace(v.Text()), 10, 64); err == nil {
		return whole, nil
	}
	number, err := v.number(true)
	if err == nil && (number != math.Trunc(number) || math.Abs(number) > 1<<53) {
		return 0, fmt.Errorf("%s is not a whole number", v.Quoted())
	}
	return int64(number), err
}

func (v Value) number(whole bool) (float64, error) {
	text := strings.Replace(strings.TrimSpace(v.Text()), "−", "-", 1)
	commaIsDecimal := v.IsCell() && v.format.separator == ';'
	if parts := grouped().FindStringSubmatch(text); parts != nil {
		digits := parts[1]
		fraction := parts[2]
		// 1.234 and 1,234 have one mark, which may be either kind.
		lone := fraction == "" && strings.Count(digits, ".")+strings.Count(digits, ",") == 1
		switch point := strings.Contains(digits, "."); {
		case lone && point && !commaIsDecimal:
		case lone && (commaIsDecimal && !whole || commaIsDecimal && !point && strings.HasSuffix(digits, "000")):
			return 0, fmt.Errorf("%s could have a decimal mark or a thousands mark; write it with no thousands mark, and not with three decimals", v.Quoted())
		case fraction == "" || !strings.Contains(digits, fraction[:1]):
			text = strings.Map(func(r rune) rune {
				if r == '-' || r >= '0' && r <= '9' {
					return r
				}
				return -1
			}, digits) + fraction
		}
	}
	number, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) || strings.ContainsAny(text, "xX_") {
		return 0, fmt.Errorf("%s is not a number", v.Quoted())
	}
	return number, nil
}

// Quoted shows the start of the value in a message.
func (v Value) Quoted() string {
	const shown = 60
	return strconv.Quote(prose.Clip(v.Text(), shown))
}
