package snowflake

import (
	"cmp"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/youmark/pkcs8"
)

// chooseSignIn names the authenticator that the given secret implies, unless one
// is named, and returns the private key if there is one. Files are found from dir.
func (s settings) chooseSignIn(dir string) (*rsa.PrivateKey, error) {
	file := func(name string) string {
		path := inHome(s.take(name))
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	s.fill("tokenFilePath", file("tokenFilePath"))
	key := s.take("private_key")
	keyFile := file("private_key_file")
	passphrase := cmp.Or(s.take("private_key_passphrase"), os.Getenv("PRIVATE_KEY_PASSPHRASE"))
	if keyFile != "" {
		text, err := os.ReadFile(keyFile)
		if err != nil {
			return nil, fmt.Errorf("private_key_file: %w", err)
		}
		key = string(text)
	}
	switch authenticator := strings.ToLower(s.get("authenticator")); {
	case key != "" || keyFile != "":
		s.fill("authenticator", "snowflake_jwt")
		parsed, err := parseKey(key, passphrase)
		if err != nil {
			return nil, fmt.Errorf("%s %w", cmp.Or(keyFile, "private_key"), err)
		}
		return parsed, nil
	case authenticator == "snowflake_jwt":
		return nil, errors.New("signing in with a key pair needs private_key_file")
	case s.get("token") != "" || s.get("tokenFilePath") != "":
		s.fill("authenticator", "programmatic_access_token")
	case authenticator == "programmatic_access_token": // which other clients also take as the password
		s.fill("token", s.take("password"))
	case authenticator == "" && s.get("password") == "":
		return nil, errors.New("the URL gives no way to sign in; add private_key_file=FILE, token=TOKEN or a password")
	}
	return nil, nil
}

// base64Spellings undoes URL-safe base64, and a URL's reading of + as a space.
var base64Spellings = strings.NewReplacer("-", "+", "_", "/", " ", "+", "=", "")

// parseKey reads an RSA key in PEM, or the base64 between PEM's first and last lines.
func parseKey(text, passphrase string) (*rsa.PrivateKey, error) {
	block, _ := pem.Decode([]byte(strings.TrimPrefix(text, "\uFEFF")))
	if block == nil {
		der, _ := base64.RawStdEncoding.DecodeString(base64Spellings.Replace(text))
		block = &pem.Block{Bytes: der}
	}
	if key, err := pkcs8.ParsePKCS8PrivateKeyRSA(block.Bytes); err == nil {
		return key, nil
	}
	if key, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
		return key, nil
	}
	if key, err := pkcs8.ParsePKCS8PrivateKeyRSA(block.Bytes, []byte(passphrase)); err == nil {
		return key, nil
	}
	switch encrypted := block.Type == "ENCRYPTED PRIVATE KEY"; {
	case encrypted && passphrase == "":
		return nil, errors.New("is encrypted; set private_key_passphrase, or the variable PRIVATE_KEY_PASSPHRASE")
	case encrypted:
		return nil, errors.New("could not be decrypted; check the passphrase, and that the key was written by openssl pkcs8 -topk8 -v2")
	case strings.Contains(block.Type, "PUBLIC"):
		return nil, errors.New("is the public key; give the private one")
	}
	return nil, errors.New("is not an RSA private key in PKCS #8; make one with openssl genrsa 2048 | openssl pkcs8 -topk8 -v2 aes256")
}

// fingerprint is how Snowflake names a key's public half.
func fingerprint(key *rsa.PrivateKey) string {
	if key == nil {
		return ""
	}
	der, _ := x509.MarshalPKIXPublicKey(key.Public())
	sum := sha256.Sum256(der)
	return "SHA256:" + base64.StdEncoding.EncodeToString(sum[:])
}
