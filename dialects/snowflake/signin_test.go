package snowflake_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/youmark/pkcs8"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/dialects/snowflake"
	"github.com/assay/assay/internal/testutil/snowflaketest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestSignIn(t *testing.T) {
	const passphrase = "open-sesame-42"
	account := snowflaketest.NewAccount(t)
	dir := t.TempDir()
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	stranger := must(rsa.GenerateKey(rand.Reader, 2048))
	public := must(x509.MarshalPKIXPublicKey(key.Public()))
	private := must(x509.MarshalPKCS8PrivateKey(key))
	sum := sha256.Sum256(public)
	account.Key = &key.PublicKey
	account.Fingerprint = "SHA256:" + base64.StdEncoding.EncodeToString(sum[:])
	account.Password = "p@ss/w?rd#%+ &:1"
	account.Save()

	armor := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	host, port, _ := net.SplitHostPort(account.Address)
	server := fmt.Sprintf("host = %q\nport = %s\nprotocol = \"http\"\naccount = %q\nuser = \"assay\"\n", host, port, account.Name)
	for name, text := range map[string]string{
		"key.p8":      armor("PRIVATE KEY", private),
		"windows.p8":  "\uFEFF" + strings.ReplaceAll(armor("PRIVATE KEY", private), "\n", "\r\n"),
		"pkcs1.pem":   armor("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)),
		"locked.p8":   armor("ENCRYPTED PRIVATE KEY", must(pkcs8.MarshalPrivateKey(key, []byte(passphrase), nil))),
		"stranger.p8": armor("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(stranger))),
		"key.pub":     armor("PUBLIC KEY", public),
		"empty.p8":    "",
		"token":       account.OAuthToken + "\n",
		"connections.toml": "[prod]\n" + server + "database = \"analytics\"\nauthenticator = \"SNOWFLAKE_JWT\"\nprivate_key_file = \"locked.p8\"\nprivate_key_file_pwd = \"" + passphrase + "\"\n" +
			"[pat]\n" + server + "database = \"other\"\nauthenticator = \"PROGRAMMATIC_ACCESS_TOKEN\"\npassword = \"" + account.AccessToken + "\"\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("SNOWFLAKE_HOME", dir)
	t.Setenv("PRIVATE_KEY_PASSPHRASE", "")
	at := func(user, database, name string) string {
		return fmt.Sprintf("snowflake://%s@%s/%s?protocol=http&account=%s&", user, account.Address, database, name)
	}
	base := at("assay", "analytics", account.Name)
	signedIn := base + "private_key_file=key.p8&"

	for name, c := range map[string]struct{ url, problem string }{
		"password":            {at("assay:p%40ss%2Fw%3Frd%23%25+%20&%3A1", "analytics", account.Name), ""},
		"key pair":            {signedIn + "role=assay&warehouse=small", ""},
		"key from Windows":    {base + "private_key_file=windows.p8", ""},
		"key in PKCS #1":      {base + "privateKeyPath=pkcs1.pem", ""},
		"key in the URL":      {base + "private_key=" + base64.StdEncoding.EncodeToString(private), ""},
		"encrypted key":       {base + "private_key_file=locked.p8&private_key_passphrase=" + passphrase, ""},
		"access token":        {base + "token=" + account.AccessToken, ""},
		"OAuth":               {base + "authenticator=oauth&token=" + account.OAuthToken, ""},
		"OAuth from a file":   {base + "authenticator=oauth&token_file_path=token", ""},
		"named connection":    {"snowflake://?connection=prod", ""},
		"overridden database": {"snowflake://?connection=pat&database=analytics", ""},

		"wrong account":      {at("assay", "analytics", "org-other") + "token=" + account.AccessToken, "check the account org-other"},
		"wrong password":     {at("assay:not-the-password", "analytics", account.Name), "check the user assay and the password"},
		"unescaped password": {at("assay:not/the-password", "analytics", account.Name), "percent-encode"},
		"wrong key":          {base + "private_key_file=stranger.p8", "DESCRIBE USER assay shows this key's RSA_PUBLIC_KEY_FP, SHA256:"},
		"public key":         {base + "private_key_file=key.pub", "key.pub is the public key"},
		"empty key":          {base + "private_key_file=empty.p8", "is not an RSA private key"},
		"missing key":        {base + "private_key_file=gone.p8", "gone.p8: no such file"},
		"no passphrase":      {base + "private_key_file=locked.p8", "is encrypted; set private_key_passphrase"},
		"wrong passphrase":   {base + "private_key_file=locked.p8&private_key_passphrase=not-the-password", "check the passphrase"},
		"wrong access token": {base + "token=not-the-password", "has not expired"},
		"wrong OAuth token":  {base + "authenticator=oauth&token=not-the-password", "get a new token"},
		"no secret":          {base, "no way to sign in"},
		"wrong role":         {signedIn + "role=boss", "GRANT ROLE boss TO USER assay"},
		"wrong warehouse":    {signedIn + "warehouse=huge", "requested warehouse does not exist"},
		"wrong database":     {"snowflake://?connection=pat", "check that the database other"},
		"no database":        {at("assay", "", account.Name), "names no database"},
		"wrong connection":   {"snowflake://?connection=stage", "has no connection [stage]; it has: pat, prod"},
	} {
		t.Run(name, func(t *testing.T) {
			w, err := snowflake.Open(t.Context(), dialects.Options{URL: c.url, Schema: "assay", Dir: dir})
			if c.problem == "" {
				if err != nil {
					t.Fatal(err)
				}
				w.Close()
				return
			}
			wantError(t, err, c.problem)
			for _, hidden := range []string{"the-password", account.AccessToken, passphrase, "\n"} {
				if strings.Contains(fmt.Sprint(err), hidden) {
					t.Errorf("%q is in the error %v", hidden, err)
				}
			}
		})
	}
}

func TestAnUnsafeOrBrokenConnectionsFileIsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "connections.toml")
	t.Setenv("SNOWFLAKE_HOME", filepath.Dir(file))
	open := func() error {
		_, err := snowflake.Open(t.Context(), dialects.Options{URL: "snowflake://?connection=prod"})
		return err
	}
	wantError(t, open(), "set SNOWFLAKE_HOME")
	if err := os.WriteFile(file, []byte("[prod]\npassword = unquoted\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := open(); err == nil || !strings.HasSuffix(err.Error(), "is not valid TOML at line 2") {
		t.Errorf("got %v", err)
	}
	if err := os.Chmod(file, 0o666); err != nil {
		t.Fatal(err)
	}
	wantError(t, open(), "chmod 600")
}

func TestTheDriverProbesAndReportsNothing(t *testing.T) {
	t.Parallel()
	account, s := newAccount(t)
	wantError(t, s.Database().Exec(t.Context(), "select nothing"), "invalid identifier") // which the driver would report
	s.Close()
	want := []string{"login from platform ['disabled']", "/queries/v1/query-request", "/session"}
	if got := account.TakeHistory().Requests; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
