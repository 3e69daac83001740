package notify

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"html"
	"net"
	netmail "net/mail"
	"net/textproto"
	"strings"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/monitors"
)

type email struct{ *monitors.Channel }

func (e email) send(ctx context.Context, m *Message) error {
	letter, err := e.envelope()
	if err != nil {
		return err
	}
	body := m.body()
	letter.Subject(m.title())
	letter.SetDate()
	letter.SetMessageIDWithValue(m.ID + "@assay")
	letter.SetGenHeader(mail.HeaderReferences, "<"+m.Incident+"@assay>")
	letter.SetGenHeader("Auto-Submitted", "auto-generated")
	if m.Priority == "P1" && m.opens() {
		letter.SetImportance(mail.ImportanceHigh)
	}
	letter.SetBodyString(mail.TypeTextPlain, plainText(body)+"\n")
	letter.AddAlternativeString(mail.TypeTextHTML, emailHTML(m.title(), body))
	return e.converse(ctx, letter, func(session *smtp.Client) error {
		data, err := session.Data()
		if err != nil {
			return err
		}
		if _, err := letter.WriteTo(data); err != nil {
			return err
		}
		return data.Close()
	})
}

func (e email) probe(ctx context.Context) (string, error) {
	letter, err := e.envelope()
	if err != nil {
		return "", err
	}
	return "the server accepts the sender and every recipient; no mail was sent", e.converse(ctx, letter, (*smtp.Client).Reset)
}

func (e email) envelope() (*mail.Msg, error) {
	letter := mail.NewMsg(mail.WithNoDefaultUserAgent())
	to, err := netmail.ParseAddressList(strings.Join(e.To, ", "))
	letter.ToMailAddress(to...)
	return letter, errors.Join(err, letter.From(e.From))
}

// converse signs in, names the sender and recipients, and calls finish. The
// library's own Send would drop a letter for everyone over one unknown address.
func (e email) converse(ctx context.Context, letter *mail.Msg, finish func(*smtp.Client) error) error {
	session, err := e.dial(ctx)
	if err != nil {
		return smtpAnswer(ctx, err)
	}
	defer session.Quit() //nolint:errcheck // by now the server has taken the letter, or has not
	from, _ := letter.GetSender(false)
	recipients, _ := letter.GetRecipients()
	if err := session.Mail(from); err != nil {
		return smtpAnswer(ctx, err)
	}
	var unknown []string
	for _, recipient := range recipients {
		err := smtpAnswer(ctx, session.Rcpt(recipient))
		if said, _ := errors.AsType[answer](err); said.refused {
			unknown = append(unknown, fmt.Sprintf("%s was refused: %v", recipient, err))
		} else if err != nil {
			return err
		}
	}
	if len(unknown) == len(recipients) {
		return answer{text: strings.Join(unknown, "; "), refused: true}
	}
	if err := finish(session); err != nil || len(unknown) == 0 {
		return smtpAnswer(ctx, err)
	}
	return answer{text: strings.Join(unknown, "; "), partly: true}
}

// dial returns a session whose connection closes with ctx, which must end.
func (e email) dial(ctx context.Context) (*smtp.Client, error) {
	options := []mail.Option{mail.WithPort(e.Port), mail.WithTLSPolicy(mail.NoTLS), mail.WithUsername(e.Username), mail.WithPassword(e.Password)}
	dial := new(net.Dialer).DialContext
	switch e.TLS {
	case monitors.TLSStart:
		options = append(options, mail.WithTLSPolicy(mail.TLSMandatory))
	case monitors.TLSImplicit:
		dial = new(tls.Dialer).DialContext
	}
	if e.Username != "" {
		options = append(options, mail.WithSMTPAuthCustom(&passwordAuth{Channel: e.Channel}))
	}
	client, err := mail.NewClient(e.Host, append(options, mail.WithDialContextFunc(func(dialing context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(dialing, network, address)
		if err == nil {
			context.AfterFunc(ctx, func() { conn.Close() })
		}
		return conn, err
	}))...)
	if err != nil {
		return nil, err
	}
	return client.DialToSMTPClientWithContext(ctx)
}

// passwordAuth uses PLAIN, or LOGIN where only that is offered, as by Microsoft 365.
type passwordAuth struct {
	*monitors.Channel
	smtp.Auth
}

func (a *passwordAuth) Start(server *smtp.ServerInfo) (string, []byte, error) {
	const cleartextAllowed = true // by validate, for this machine only
	a.Auth = smtp.LoginAuth(a.Username, a.Password, a.Host, cleartextAllowed)
	for _, mechanism := range server.Auth {
		if strings.EqualFold(mechanism, "PLAIN") {
			a.Auth = smtp.PlainAuth("", a.Username, a.Password, a.Host, cleartextAllowed)
		}
	}
	return a.Auth.Start(server)
}

func smtpAnswer(ctx context.Context, err error) error {
	if said, ok := errors.AsType[*textproto.Error](err); ok {
		return answer{text: fmt.Sprintf("it answered %d %s", said.Code, prose.OneLine(said.Msg)), refused: said.Code >= 500}
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return errors.New("it did not answer in time")
	}
	return err
}

func emailHTML(title string, body []paragraph) string {
	var page strings.Builder
	page.WriteString(`<div style="font-family: sans-serif; max-width: 48em"><h3>` + html.EscapeString(title) + "</h3>\n")
	for _, p := range body {
		page.WriteString(`<p style="white-space: pre-wrap">` + p.render(htmlSpan, "<br>") + "</p>\n")
	}
	return page.String() + "</div>\n"
}

func htmlSpan(s span) string {
	text := html.EscapeString(s.text)
	if s.code {
		text = "<code>" + text + "</code>"
	}
	if s.italic {
		text = "<em>" + text + "</em>"
	}
	if s.bold {
		text = "<strong>" + text + "</strong>"
	}
	if s.link != "" {
		text = `<a href="` + html.EscapeString(s.link) + `">` + text + "</a>"
	}
	return text
}
