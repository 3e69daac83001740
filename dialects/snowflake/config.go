package snowflake

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/assay/assay/dialects"
)

const urlForm = "write snowflake://USER@ORGANIZATION-ACCOUNT/DATABASE?warehouse=NAME&role=NAME&private_key_file=FILE, or snowflake://?connection=NAME"

// settings are a connection's parameters, under their names in lower case with
// no underscores, so that each of Snowflake's clients' spellings is understood.
type settings map[string]setting

type setting struct{ name, value string }

var synonyms = map[string]string{
	"username": "user", "accountname": "account", "dbname": "database", "schemaname": "schema", "rolename": "role",
	"warehousename": "warehouse", "connectionname": "connection", "privatekeypath": "privatekeyfile",
	"privatekeyfilepwd": "privatekeypassphrase", "privatekeypwd": "privatekeypassphrase", "privatekeyraw": "privatekey",
}

func settingKey(name string) string {
	key := strings.ToLower(strings.ReplaceAll(name, "_", ""))
	return cmp.Or(synonyms[key], key)
}

// fill sets a parameter that has no value yet.
func (s settings) fill(name, value string) {
	if key := settingKey(name); value != "" && s[key].value == "" {
		s[key] = setting{name, value}
	}
}

func (s settings) get(name string) string { return s[settingKey(name)].value }

func (s settings) take(name string) string {
	defer delete(s, settingKey(name))
	return s.get(name)
}

// defaults yield to the URL. The driver's own would try a wrong account for five minutes.
var defaults = map[string]string{
	"loginTimeout": "20", "maxRetryCount": "3", "application": "Assay",
	"LOCK_TIMEOUT": "30", "ABORT_DETACHED_QUERY": "true", "CLIENT_TELEMETRY_ENABLED": "false",
	// A heartbeat, which wakes no warehouse, lets a backfill outlast a session's four hours.
	"CLIENT_SESSION_KEEP_ALIVE": "true",
}

// fixed are the session parameters that results depend on, whatever the account's are.
var fixed = map[string]string{"TIMEZONE": "UTC", "AUTOCOMMIT": "true", "TIMESTAMP_INPUT_FORMAT": "AUTO", "DEFAULT_NULL_ORDERING": "LAST"}

// driverNames are the parameters that the driver knows under one spelling alone.
// It sends those that it does not know as session parameters.
var driverNames = strings.Fields(`account warehouse database schema role region protocol authenticator token tokenFilePath
	passcode application loginTimeout requestTimeout maxRetryCount tracing oauthClientId oauthClientSecret oauthTokenRequestUrl
	oauthAuthorizationUrl oauthRedirectUri oauthScope workloadIdentityProvider workloadIdentityEntraResource
	clientStoreTemporaryCredential clientRequestMfaToken proxyHost proxyPort proxyUser proxyPassword proxyProtocol noProxy`)

func readConfig(options dialects.Options) (*gosnowflake.Config, error) {
	s, err := parseURL(options.URL)
	if err != nil {
		return nil, err
	}
	if name := s.take("connection"); name != "" {
		if err := s.fillFromConnection(name); err != nil {
			return nil, err
		}
	}
	for _, needed := range []string{"account", "database"} {
		if s.get(needed) == "" {
			return nil, fmt.Errorf("the URL names no %s; %s", needed, urlForm)
		}
	}
	key, err := s.chooseSignIn(options.Dir)
	if err != nil {
		return nil, err
	}
	for name, value := range fixed {
		s[settingKey(name)] = setting{name, value}
	}
	for name, value := range defaults {
		s.fill(name, value)
	}
	s.fill("QUERY_TAG", queryTag("", ""))
	config, err := gosnowflake.ParseDSN(s.dsn())
	if err != nil {
		return nil, advised{err, urlForm}
	}
	config.PrivateKey = key
	config.CleanupTimeout = cmp.Or(config.CleanupTimeout, 10*time.Second)
	return config, nil
}

func parseURL(text string) (settings, error) {
	address, err := url.Parse(text)
	var query url.Values
	if err == nil {
		query, err = url.ParseQuery(address.RawQuery)
	}
	// The parser's message quotes the URL, secrets and all.
	if err != nil || address.Opaque != "" || address.Fragment != "" || strings.Contains(address.Path, "@") {
		return nil, errors.New("the URL is not valid; " + urlForm + ", and percent-encode any of : / ? # @ % & + ; in a secret")
	}
	s := settings{}
	for name, values := range query {
		s.fill(name, values[0])
	}
	password, _ := address.User.Password()
	database, schema, _ := strings.Cut(strings.Trim(address.Path, "/"), "/")
	s.fill("user", address.User.Username())
	s.fill("password", password)
	s.fill("database", database)
	s.fill("schema", schema)
	account, _, isHost := strings.Cut(strings.ToLower(address.Hostname()), ".snowflakecomputing.")
	if isHost || address.Port() != "" {
		s.fill("host", address.Hostname())
		s.fill("port", address.Port())
	}
	s.fill("account", account)
	return s, nil
}

// dsn uses the settings up.
func (s settings) dsn() string {
	user := url.QueryEscape(s.take("user")) + ":" + url.QueryEscape(s.take("password"))
	server := s.take("host")
	port := cmp.Or(s.take("port"), "443")
	if server == "" {
		server = s.take("account")
	} else {
		server = net.JoinHostPort(server, port)
	}
	query := url.Values{}
	for _, name := range driverNames {
		if value := s.take(name); value != "" {
			query.Set(name, value)
		}
	}
	for _, other := range s {
		query.Set(other.name, other.value)
	}
	return user + "@" + server + "?" + query.Encode()
}
