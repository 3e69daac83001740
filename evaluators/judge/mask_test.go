package judge

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/assay/assay/monitors"
)

// checkMasks takes texts in which «…» marks what must be hidden.
func checkMasks(t *testing.T, m *Masker, mask string, texts ...string) {
	t.Helper()
	for _, marked := range texts {
		text := strings.NewReplacer("«", "", "»", "").Replace(marked)
		want := marked
		for strings.Contains(want, "«") {
			before, rest, _ := strings.Cut(want, "«")
			_, after, _ := strings.Cut(rest, "»")
			want = before + mask + after
		}
		if got := m.Mask(text); got != want || m.Mask(got) != got {
			t.Errorf("%s\n got %s\nthen %s", marked, got, m.Mask(got))
		}
	}
}

func TestCredentials(t *testing.T) {
	t.Parallel()
	const random = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
	checkMasks(t, nil, maskedCredential,
		"use «sk-proj-"+random+"».", "«sk-ant-api03-"+random+"»", "(«ghp_"+random+"»)", "id «AKIA"+"IOSFODNN7EXAMPLE» ok", "«AIza"+random+"»",
		`"text":"key:\n«sk-`+random+`»"`, "«eyJhbGciOiJIUzI1.eyJzdWIiOiIx."+random+"»", "«xoxb-"+"1234567890-abcDEF»", "«sk-"+strings.Repeat("abcdefgh", 5)+"»",
		"Authorization: Bearer «"+random+"»\nnext", "authorization: Basic «dXNlcjpwYXNz»", "send Bearer «"+random+"».",
		"postgres://app:«s3cr@t»@db:5432/x", "PASSWORD=«hunter» && run", `{"password": "«correct horse»", "a": 1}`, `{\"api_key\":\"«abcd1234efgh»\"}`,
		"my password is «Tr0ub4dor&3»", "password: «hunter2»", "?token=«abc123def456»&page=2", "AWS_SECRET_ACCESS_KEY=«wJalr/K7MDENG+bPxRfi»",
		"a\n«-----BEGIN RSA PRIVATE "+"KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----»\nb", "«-----BEGIN PRIVATE "+"KEY-----\nMIIE cut short»",
		// These are not credentials.
		"a task-management-application-for-2024", "sk-learn-is-a-library", "max_tokens: 100000000", "reset your password: click the link", "the password is incorrect",
		"https://example.com:8080/a@b", "token: expired", "id 550e8400-e29b-41d4-a716-446655440000", `"password": null`, "-----BEGIN CERTIFICATE-----", "password=", ":",
	)
}

func TestCredentialsInEveryNotation(t *testing.T) {
	t.Parallel()
	checkMasks(t, nil, maskedCredential,
		// Assignments.
		"password: «sunshine»", "Password: «Sunshine»\nUser: ann", "'password' => '«pw07x»'", `password := "«pw08x»"`, "password\t= «pw16x»", `if password == "«hunter2»" {`,
		`password="«ab\"pw19x»" next`, `{\"password\":\"«ab\\\"pw19x»\",\"a\":1}`, `config["password"] = "«pw»"`,
		"{\"password\":\n  \"«pw06xy»\"}", `{\"password\":\n  \"«pw06xy»\"}`, "Password:\n«pw12xy»", `{"passwords":["«a»", "«b»"], "users": ["ann"]}`, `{"api_key": ["«abcdef123456»"]}`,
		// Names.
		"DB_PASS=«sunshine»", "smtpPass: «hunter2»", "OPENAI_KEY=«abcdef123456»", "stripe_key = '«abcdef123456»'", "SECRET_KEY_BASE=«abcdef123456»",
		"Ocp-Apim-Subscription-Key: «abcdef123456»", "Authorization: ApiKey «abcdef123456»",
		// Pairs and elements.
		`{"name":"api_key","value":"«abcdef123456»"}`, "- name: DB_PASSWORD\n  value: «sunshine»", `<input name="password" value="«sunshine»">`,
		`{"key": "db.password", "value": {"stringValue": "«sunshine»"}}`,
		"<password>«correct horse»</password>", `<ws:Password Type="text"> «pw» </ws:Password>`, "<apiKey><![CDATA[«abcdef123456»]]></apiKey>",
		// Cookies.
		"Cookie: «sessionid=abc; theme=dark»\nHost: a", `{"set-cookie": "«sid=abc; Path=/»"}`, "curl -H 'Cookie: «sid=abc»' x", "curl -b '«sid=abc»' x", `Cookie: «a="b"; c=d»`, "/a;jsessionid=«ABCDEF123456»",
		// Commands.
		"login --password «pw09x» now", "login --password «sunshine» --user ann", "run --api-key «abcdef123456»", "curl -u admin:«sunshine» https://x",
		"curl -s \\\n  --user 'admin:«a b»' x", "curl -uadmin:«pw» x", "mysql -uroot -p«pw04x»", "sshpass -p «sunshine» ssh a", "redis-cli -a «sunshine» ping",
		// URLs and sentences.
		"postgres://u:«pw11/x»@db/x", "create user a with password '«sunshine»'", "identified by '«sunshine»'", "login ann password «hunter22»", "my API key is «abcdef123456».",
	)
}

func TestKeysThatGitleaksKnows(t *testing.T) {
	t.Parallel()
	random := strings.Repeat("a1b2c3d4e5f60789", 5)
	checkMasks(t, nil, maskedCredential,
		"use «lin_api_"+random[:40]+"».", "«dp.pt."+random[:43]+"»", `"«PMAK-`+random[:24]+"-"+random[:34]+`»"`, "(«SK"+random[:32]+"»)", "«glrt-"+random[:20]+"»",
		"commit "+random[:40], "github.com/sourcegraph/a/commit/"+random[:40], "iVBORw0KGgo/SK"+random[:32], "s.validateRequestParameter",
	)
	for keyword, patterns := range gitleaksRules().patterns {
		for _, pattern := range patterns {
			if pattern().MatchString("an-ordinary-name-2024") {
				t.Errorf("the rule for %s matches a name", keyword)
			}
		}
	}
}

// Masking these would change prompts, whose verdicts would then be paid for again.
func TestWhatOnlyLooksLikeACredentialIsKept(t *testing.T) {
	t.Parallel()
	checkMasks(t, nil, maskedCredential,
		"password: string", "Password: required\n", "Reset your password:\n1. Open the app", "password:\n  type: string", "New password:\n\nNext", "if password == other {",
		"token := result.AccessToken", "allowOldPasswords=true",
		"use the --password flag to", "--password <password>", "--password PASSWORD", "--token $TOKEN", "--password --verbose", "my password expired", "a password 12 characters long",
		`"agent_key": "995832a12f1a6527c56cd55b30d2b02f"`, `"key": "995832a12f1a6527"`, "PARTITION_KEY=customer12345", "boarding_pass: AB1234", "pass: true", "session_id=abc123def456",
		`{"name": "city", "value": "Area51Nevada"}`, `["Enter password ", "next"]`, "<password></password>", "<token>word</token>", "type <password> and <b>go</b>",
		"Cookie: chocolate chip", "docker run -u 1000:1000 -p 80:80 a", "mysql -u root -p shop", "mysql --port=3306", "curl -u $USER:$PASS x", "curl x | sort -u a:b",
		"http://localhost:${PORT}/@ann", "http://[::1]:80/a@b", "the token is invalid", "identified by name",
	)
}

func TestRedact(t *testing.T) {
	t.Parallel()
	all := NewMasker(monitors.Redact{Kinds: monitors.PersonalData})
	checkMasks(t, all, "[masked email]", "to «mia.li+x@example.co.uk».", `"a\n«josé@correo.es»"`, "<«a@b.io»>,«c@d.io»", "@handle and a@b", "?to=«bob%40example.com»&a=1")
	checkMasks(t, all, "[masked card]", "«4111 1111 1111 1111» 12/27", "card:«4242424242424242»", "«3782-822463-10005»", "«4111\u00a01111\u00a01111\u202f1111»", "4111111111111112", "at 1700000000000")
	checkMasks(t, all, "[masked phone]", "call «+44 20 7946 0958».", "«(415) 555-2671»", "«415.555.2671» or «4155552671»", "«020 7946 0958»", "«+14155552671»", "«+33\u00a01\u00a023\u00a045\u00a067\u00a089»", "«1-800-555-0199»",
		"2024-05-15 15:00:00", "05-12-2024 10:30", "pi is 3.1415926535", "order 12345678", "10.0.0.1", "HAT4155552671", "1700000000")
	checkMasks(t, nil, "", "a@b.io 4242424242424242")
	j, problems := define(`redact = ["Email", { pattern = 'ACCT-\d+' }]`, polite)
	if text, _ := j.Prompt(answered("a@b.io ACCT-77 4155552671")); problems != nil || !strings.Contains(text, "[masked email] [masked] 4155552671") {
		t.Errorf("%v\n%s", problems, text)
	}
}

func TestAFieldsNameMarksItsValue(t *testing.T) {
	t.Parallel()
	m := NewMasker(monitors.Redact{Patterns: []*regexp.Regexp{regexp.MustCompile(`^ACCT-\d+|attributes`)}})
	for field, want := range map[[2]string]string{
		{"attributes.api_key", "abcdef123456"}: maskedCredential,
		{"attributes.password", "open sesame"}: maskedCredential,
		{"attributes.order", "abcdef123456"}:   "abcdef123456",
		{"attributes.account", "ACCT-7 a"}:     "[masked] a",
	} {
		if got := m.MaskValue(field[0], field[1]); got != want {
			t.Errorf("%v: got %q, want %q", field, got, want)
		}
	}
}

func TestAKeyIsMaskedInAnyCompany(t *testing.T) {
	t.Parallel()
	const key = "sk-a1B2c3D4e5F6g7H8i9J0"
	m := NewMasker(monitors.Redact{Kinds: monitors.PersonalData})
	noise := rapid.SliceOf(rapid.SampledFrom([]string{
		"password", "token", " is", "=", ":", "://", "@", `"`, `\`, "n", " ", "Bearer ", "-----BEGIN ", "PRIVATE KEY", "-----END ", "-----", "a.io", "+", "(", "4111", "é", ".",
		"<password>", "</password>", "curl", " -u", "--", "[", ",", "'", "\n", "cookie", "_KEY", "%40",
	}))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(noise.Draw(t, "before"), "") + " " + key + strings.Join(noise.Draw(t, "after"), "")
		if masked := m.Mask(text); strings.Contains(masked, key[8:]) || !utf8.ValidString(masked) {
			t.Fatalf("%q became %q", text, masked)
		}
	})
}

func FuzzMask(f *testing.F) {
	f.Add(`curl -u a:b --token x <pwd>a</pwd> "secrets": ["a", \"b\"] name=pwd value=a Cookie: a=b`)
	f.Add(`password="x" a@b.io http://a:b@c -----BEGIN +1 415 555 2671`)
	m := NewMasker(monitors.Redact{Kinds: monitors.PersonalData})
	f.Fuzz(func(t *testing.T, text string) {
		if masked := m.Mask(text); masked != text && !strings.Contains(masked, "[masked") {
			t.Errorf("%q became %q", text, masked)
		}
	})
}

func BenchmarkMask(b *testing.B) {
	text := strings.Repeat(`My flight is HAT136, on 2024-05-20. {"reservation_id": "ZFA04Y", "payment_id": "credit_card_4421486"} `, 20)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		MaskCredentials(text)
	}
}
