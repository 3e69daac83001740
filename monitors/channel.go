package monitors

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net"
	"net/mail"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// The types of channel.
const (
	ChannelSlack     = "slack"
	ChannelEmail     = "email"
	ChannelPagerDuty = "pagerduty"
	ChannelTeams     = "teams"
	ChannelWebhook   = "webhook"
)

// The ways to protect mail on its way to the server.
const (
	TLSStart    = "starttls"
	TLSImplicit = "implicit"
	TLSNone     = "none"
)

// Channel is a table under [channels].
type Channel struct {
	Type       string            `toml:"type"`
	URL        string            `toml:"url" secret:"true"`
	RoutingKey string            `toml:"routing_key" secret:"true"`
	Secret     string            `toml:"secret" secret:"true"`
	Headers    map[string]string `toml:"headers" secret:"true"`

	Host     string   `toml:"host"`
	Port     int      `toml:"port"`
	TLS      string   `toml:"tls"`
	Username string   `toml:"username"`
	Password string   `toml:"password" secret:"true"`
	From     string   `toml:"from"`
	To       []string `toml:"to"`
}

var channelKeys = map[string][]string{
	ChannelSlack:     {"url"},
	ChannelTeams:     {"url"},
	ChannelWebhook:   {"url", "secret", "headers"},
	ChannelPagerDuty: {"routing_key", "url"},
	ChannelEmail:     {"host", "port", "tls", "username", "password", "from", "to"},
}

// validate never quotes a secret value.
func (c *Channel) validate(at Place) {
	if !at.Key("type").OneOf(&c.Type, slices.Sorted(maps.Keys(channelKeys))...) {
		return
	}
	fields := taggedFields(reflect.ValueOf(c).Elem())
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if key != "type" && !fields[key].IsZero() && !slices.Contains(channelKeys[c.Type], key) {
			at.Key(key).Errorf("does not apply to type %q, which takes %s", c.Type, strings.Join(channelKeys[c.Type], ", "))
		}
	}
	// A secret read from a file often ends in a newline.
	c.URL = strings.TrimSpace(c.URL)
	c.RoutingKey = strings.TrimSpace(c.RoutingKey)
	c.Secret = strings.TrimSpace(c.Secret)
	switch c.Type {
	case ChannelEmail:
		c.validateEmail(at)
		return
	case ChannelPagerDuty:
		c.URL = cmp.Or(c.URL, "https://events.pagerduty.com/v2/enqueue")
		if c.RoutingKey == "" {
			at.Key("routing_key").Errorf("is required: the key of an Events API v2 integration")
		}
	case ChannelWebhook:
		c.validateWebhook(at)
	}
	checkWebAddress(c.URL, at.Key("url"))
}

func checkWebAddress(address string, at Place) {
	if parsed, err := url.Parse(address); err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		at.Errorf("must be an address that starts with https:// or http://")
	}
}

func (c *Channel) validateWebhook(at Place) {
	if _, err := c.SigningKey(); err != nil {
		at.Key("secret").Errorf("must be base64 after whsec_; make one with `openssl rand -base64 32`")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Headers)) {
		c.Headers[name] = strings.TrimSpace(c.Headers[name])
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(c.Headers[name]) {
			at.Key("headers").Key(name).Errorf("is not an HTTP header; the name cannot have spaces or colons, nor the value line breaks")
		}
	}
}

// SigningKey is the key that a webhook signs with: the base64 after whsec_, or
// else the secret's own bytes.
func (c *Channel) SigningKey() ([]byte, error) {
	if encoded, ok := strings.CutPrefix(c.Secret, "whsec_"); ok {
		return base64.StdEncoding.DecodeString(encoded)
	}
	return []byte(c.Secret), nil
}

func (c *Channel) validateEmail(at Place) {
	const submission, submissionOverTLS = 587, 465
	if c.Host == "" || strings.ContainsAny(c.Host, "/@ :") && net.ParseIP(c.Host) == nil {
		at.Key("host").Errorf(`must be the mail server's name alone, as in "smtp.example.com"; its port goes in ` + "`port`")
	}
	switch {
	case c.TLS != "":
		at.Key("tls").OneOf(&c.TLS, TLSStart, TLSImplicit, TLSNone)
	case c.Port == submissionOverTLS:
		c.TLS = TLSImplicit
	case IsLoopback(c.Host):
		c.TLS = TLSNone
	default:
		c.TLS = TLSStart
	}
	if c.TLS == TLSImplicit {
		c.Port = cmp.Or(c.Port, submissionOverTLS)
	}
	c.Port = cmp.Or(c.Port, submission)
	if c.Port < 1 || c.Port > 65535 {
		at.Key("port").Errorf("must be between 1 and 65535")
	}
	if (c.Username == "") != (c.Password == "") {
		at.Key("password").Errorf("and `username` go together; set both or neither")
	} else if c.Password != "" && c.TLS == TLSNone && !IsLoopback(c.Host) {
		at.Key("tls").Errorf("%q would send the password in the clear; use %q or %q", TLSNone, TLSStart, TLSImplicit)
	}
	if _, err := mail.ParseAddress(c.From); err != nil {
		at.Key("from").Errorf(`must be one address, as in "Assay <assay@example.com>"`)
	}
	if len(c.To) == 0 {
		at.Key("to").Errorf("is required: the addresses to write to")
	}
	for i, entry := range c.To {
		if _, err := mail.ParseAddressList(entry); err != nil {
			at.Key("to").Index(i).Errorf(`%q is not an address; write them as ["ana@example.com", "bo@example.com"]`, entry)
		}
	}
}

// IsLoopback tells whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
