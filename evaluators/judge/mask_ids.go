package judge

import (
	"crypto/md5"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
)

const (
	aliasPrefix = "masked:"
	aliasDigits = 20
)

var aliasShape = regexp.MustCompile(fmt.Sprintf(`^%s[0-9a-f]{%d}$`, aliasPrefix, aliasDigits))

// MaskID returns an id as it is or, if any of it is private, its alias. Mask would make all such ids the same.
func (m *Masker) MaskID(id string) string {
	if m.Mask(id) == id {
		return id
	}
	return Alias(id)
}

// Alias stands for an id in an export. It uses MD5 since every warehouse has that, and so can find the id again.
func Alias(id string) string {
	hash := md5.Sum([]byte(aliasPrefix + id))
	return aliasPrefix + hex.EncodeToString(hash[:])[:aliasDigits]
}

// IsAlias tells whether the text has the shape of an Alias.
func IsAlias(text string) bool { return aliasShape.MatchString(text) }

// AliasCondition is SQL that holds if the expression is an id with one of the aliases, all of which must pass IsAlias.
func AliasCondition(expression string, aliases []string) string {
	return fmt.Sprintf("('%[1]s' || left(md5('%[1]s' || %[2]s), %[3]d)) in ('%[4]s')", aliasPrefix, expression, aliasDigits, strings.Join(aliases, "', '"))
}
