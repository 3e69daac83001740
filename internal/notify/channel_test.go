package notify

import (
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/notify/notifytest"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
)

var httpTypes = []string{"slack", "teams", "pagerduty", "webhook"}

// everyChannel has one of each type, named for it.
type everyChannel struct {
	services map[string]*notifytest.Service
	mail     *notifytest.MailServer
	settings string
}

func startAll(t *testing.T) everyChannel {
	all := everyChannel{services: map[string]*notifytest.Service{}, mail: notifytest.StartMail(t, nil, false)}
	all.settings = "[server]\nurl = 'https://assay.example.com/'\n" + all.mail.TOML("email", "ana@example.com, Bo <bo@example.com>")
	for _, name := range httpTypes {
		all.services[name] = notifytest.Start(t, name)
		all.settings += all.services[name].TOML(name)
	}
	return all
}

// send returns what each channel got; a mail is its headers and its decoded parts.
func (all everyChannel) send(t *testing.T, o Origin, m *Message) (map[string]string, mail.Header) {
	got := map[string]string{}
	for name, service := range all.services {
		must(t, Send(t.Context(), o.Settings, name, m))
		got[name] = service.Accepted()[0].Body
	}
	must(t, Send(t.Context(), o.Settings, "email", m))
	letter, err := mail.ReadMessage(strings.NewReader(all.mail.Letters()[0].Data))
	must(t, err)
	_, parameters, _ := mime.ParseMediaType(letter.Header.Get("Content-Type"))
	parts := multipart.NewReader(letter.Body, parameters["boundary"])
	for _, name := range []string{"text", "html"} {
		part, err := parts.NextPart()
		must(t, err)
		text, _ := io.ReadAll(part)
		got[name] = string(text)
	}
	return got, letter.Header
}

func TestEveryChannelSaysWhatFellWhereAndWhy(t *testing.T) {
	t.Parallel()
	all := startAll(t)
	o := origin(t, all.settings, "priority = 'p1'\nnotes = 'See the **runbook** at [the wiki](https://wiki.example.com/{{monitor}}), @here. Priority {{ priority }}.'")
	change := opened("low-json", "gpt")
	change.Examples = []results.Score{{UnitID: "t42/s1", TraceID: "t42", Value: new(1.0), Reasoning: "It never booked the flight.", Output: new("Sorry.")}}
	m := o.alertMessage(t.Context(), AlertOpened, []alert.Change{change}, noon)
	m.ID = "msg_1"
	m.Incident = "inc_1"
	got, header := all.send(t, o, m)
	for _, body := range got {
		contains(t, body, "fell to 0.41, from 0.9", "model=gpt", "t42", "It never booked the flight.", "runbook", "Priority P1.",
			"https://wiki.example.com/quality", "https://assay.example.com/alerts/gpt")
	}
	contains(t, got["slack"], "[P1] quality: low-json", "See the *runbook* at <https://wiki.example.com/quality|the wiki>, <!here>.")
	contains(t, got["text"], "See the runbook at the wiki (https://wiki.example.com/quality), @here.")
	contains(t, got["html"], `<strong>runbook</strong> at <a href="https://wiki.example.com/quality">the wiki</a>`)
	contains(t, got["teams"], `"text":"runbook","weight":"Bolder"`)
	contains(t, got["pagerduty"], `"severity":"critical"`, `"dedup_key":"inc_1"`)
	contains(t, fmt.Sprint(header, all.mail.Letters()[0].To), "[P1] quality: low-json", "<msg_1@assay>", "[ana@example.com bo@example.com]")
}

func TestTraceTextStaysText(t *testing.T) {
	t.Parallel()
	const hostile = "`<!channel> <@U123> @oncall <https://evil.example|bank> [bank](https://evil.example) <a href=x>y</a> {{priority}}\r\nBcc: x@evil.example\r\n.\r\n\x00\u202e\xff"
	all := startAll(t)
	o := origin(t, all.settings, "notes = 'Tell @support-leads.'")
	got, header := all.send(t, o, messageWith(o, hostile, 1))
	for _, block := range gjson.Get(got["slack"], "blocks.#(type==section)#.text").Array() {
		text := strings.Replace(block.Get("text").Str, "<https://assay.example.com/alerts/a1|Open in Assay>", "", 1)
		if strings.ContainsAny(text, "<>") || !block.Get("verbatim").Bool() && text != "Tell @support-leads." {
			t.Errorf("Slack would act on %s", block)
		}
	}
	if strings.Contains(got["teams"], `"TextBlock"`) || strings.Count(got["teams"], "Action.OpenUrl") != 1 || strings.Count(got["html"], "<a ") != 1 {
		t.Errorf("a link was forged:\n%s\n%s", got["teams"], got["html"])
	}
	if summary := gjson.Get(got["pagerduty"], "payload.summary").Str; strings.Contains(summary, "<") || strings.Contains(summary, "](") {
		t.Errorf("PagerDuty would pass on %q", summary)
	}
	if strings.Contains(fmt.Sprint(header), "evil") || strings.Contains(got["text"], "\nBcc") {
		t.Errorf("a header was added: %v\n%s", header, got["text"])
	}
	contains(t, got["text"], "<!channel> <@U123> @oncall", "{{priority}} Bcc: x@evil.example")
}

func TestNoMessageIsTooLargeForItsChannel(t *testing.T) {
	t.Parallel()
	all := startAll(t)
	o := origin(t, all.settings, "")
	piece := rapid.SampledFrom([]string{"&", "😀", "\"", "a\n\n", "- b\n", "*a* ", "@here ", "[x](https://e.example/&&&) ", "`", "> ", " "})
	rapid.Check(t, func(r *rapid.T) {
		o.Monitor.Notes = prose.Clip(strings.Repeat(piece.Draw(r, "notes")+piece.Draw(r, "more"), rapid.IntRange(0, 4000).Draw(r, "times")), 4000)
		m := messageWith(o, strings.Repeat(piece.Draw(r, "text"), rapid.IntRange(0, 2000).Draw(r, "length")), rapid.IntRange(1, 30).Draw(r, "alerts"))
		name := rapid.SampledFrom(slices.Sorted(maps.Keys(o.Settings.Channels))).Draw(r, "channel")
		if err := Send(t.Context(), o.Settings, name, m); err != nil {
			r.Fatal(err)
		}
	})
}

func TestWebhookSignatureMatchesTheSpecificationsVector(t *testing.T) {
	t.Parallel()
	w := webhook{&monitors.Channel{Secret: "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", Headers: map[string]string{"X-Team": "ml"}}}
	header, err := w.header("msg_p5jXN8AQM9LWM0D4loKWxJek", []byte(`{"test": 2432232314}`), time.Unix(1614265330, 0))
	must(t, err)
	contains(t, fmt.Sprint(header), "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=", "X-Team:[ml]")
}

func TestMailIsEncryptedOrNotSent(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"starttls", "implicit"} {
		server := notifytest.StartMail(t, certificate, mode == "implicit")
		o := origin(t, server.TOML("email", "ana@example.com")+"tls = '"+mode+"'", "")
		must(t, Send(t.Context(), o.Settings, "email", messageWith(o, "x", 1)))
		if !server.Letters()[0].Encrypted {
			t.Errorf("%s: sent in the clear", mode)
		}
	}
	server := notifytest.StartMail(t, nil, false)
	o := origin(t, server.TOML("email", "ana@example.com")+"tls = 'starttls'", "")
	if _, err := Probe(t.Context(), o.Settings, "email"); err == nil || !strings.Contains(err.Error(), "STARTTLS") {
		t.Errorf("a server with no STARTTLS gave %v", err)
	}
}

func TestOneUnknownAddressCostsTheOthersNothing(t *testing.T) {
	t.Parallel()
	server := notifytest.StartMail(t, nil, false)
	o := origin(t, server.TOML("email", "gone@example.com", "ana@example.com"), "")
	must(t, Send(t.Context(), o.Settings, "email", messageWith(o, "x", 1)))
	_, err := Probe(t.Context(), o.Settings, "email")
	contains(t, fmt.Sprint(err), "<gone@example.com> was refused: it answered 550")
	if letters := server.Letters(); len(letters) != 1 || !slices.Equal(letters[0].To, []string{"ana@example.com"}) {
		t.Errorf("got %v", letters)
	}
}

func TestProbesTellNobody(t *testing.T) {
	t.Parallel()
	all := startAll(t)
	o := origin(t, all.settings, "")
	for name := range o.Settings.Channels {
		_, err := Probe(t.Context(), o.Settings, name)
		must(t, err)
	}
	for name, service := range all.services {
		for _, request := range service.Accepted() {
			if gjson.Get(request.Body, "event_action").Str != "resolve" {
				t.Errorf("%s got %s", name, request.Body)
			}
		}
	}
	if len(all.mail.Letters()) > 0 {
		t.Error("a mail was sent")
	}
	wrong := strings.NewReplacer(all.services["slack"].URL, all.services["slack"].URL+"x", notifytest.RoutingKey, "anotherKey", notifytest.MailPassword, "anotherPassword")
	o = origin(t, wrong.Replace(all.settings), "")
	for name, want := range map[string]string{"slack": "404 Not Found: no_service", "pagerduty": "Invalid routing key", "email": "the password [secret] is wrong"} {
		_, err := Probe(t.Context(), o.Settings, name)
		contains(t, fmt.Sprint(err), want)
	}
}

func TestErrorsHoldNoPartOfTheURL(t *testing.T) {
	t.Parallel()
	closed := httptest.NewServer(nil)
	closed.Close()
	elsewhere := notifytest.Start(t, "slack")
	redirect := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer redirect.Close()
	for _, name := range httpTypes {
		service := notifytest.Start(t, name)
		service.Fail(http.StatusForbidden)
		for _, address := range []string{service.URL, closed.URL + notifytest.SecretPath, redirect.URL + notifytest.SecretPath} {
			o := origin(t, strings.Replace(service.TOML("c"), service.URL, address, 1), "")
			c, _ := open(o.Settings, "c")
			err := c.send(t.Context(), messageWith(o, "x", 1))
			if text := strings.ToLower(fmt.Sprint(err)); err == nil || strings.Contains(text, "planted") || strings.Contains(text, "127.0.0.1") {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	if len(elsewhere.Accepted()) > 0 {
		t.Error("a redirect was followed")
	}
}

func TestBadChannelsAndRecipients(t *testing.T) {
	t.Parallel()
	const hook, letter = "[channels.ops]\ntype = 'webhook'\nurl = 'http://127.0.0.1/x'\n", "[channels.m]\ntype = 'email'\n"
	for _, c := range [][3]string{
		{hook + "[audiences]\noncall = ['ops']", "notify = ['on-call']", `notify[0]: unknown audience or channel "on-call"; did you mean "oncall"?`},
		{"", "notes = '{{priorty}}'", `unknown variable "priorty"; did you mean "priority"?`},
		{"", "priority = 'high'", "use one of P1, P2"},
		{"[channels.ops]\ntype = 'slak'", "", `did you mean "slack"?`},
		{"[channels.ops]\ntype = 'slack'\nurl = 'hooks.example.com/planted'", "", "url: must be an address that starts with https://"},
		{"[channels.ops]\ntype = 'pagerduty'", "", "routing_key: is required"},
		{hook + "to = 'a@example.com'", "", `to: does not apply to type "webhook"`},
		{hook + "secret = 'whsec_planted!'", "", "secret: must be base64"},
		{hook + `headers.X = "planted\nY: z"`, "", "headers.X: is not an HTTP header"},
		{letter + "host = 'smtp.example.com:587'", "", "its port goes in `port`"},
		{letter + "to = 'ana; bo'", "", `to[0]: "ana; bo" is not an address`},
		{letter + "host = 'smtp.example.com'\ntls = 'none'\nusername = 'a'\npassword = 'planted'", "", "would send the password in the clear"},
	} {
		_, problems := parse(c[0], c[1])
		contains(t, problems.Error(), c[2])
		if strings.Contains(problems.Error(), "planted") {
			t.Errorf("a secret is quoted: %v", problems)
		}
	}
}
