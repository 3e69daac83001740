package snowflake

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/prose"
)

// The numbers of the server's errors.
const (
	noWarehouse            = 606
	lockTimeout            = 625
	statementTimeout       = 630
	missingObject          = 2003
	unknownFunction        = 2140
	insufficientPrivileges = 3001
	noCurrentDatabase      = 90105
	noCurrentSchema        = 90106
	wrongPassword          = 390100
	sessionGone            = 390111
	sessionTooOld          = 390114
	wrongKey               = 390144
	roleNotGranted         = 390186
	unknownRole            = 390189
	missingDefault         = 390201
	wrongOAuthToken        = 390303
	expiredOAuthToken      = 390318
	wrongAccessToken       = 394400
)

func code(err error) int {
	if failure, ok := errors.AsType[*gosnowflake.SnowflakeError](err); ok {
		return failure.Number
	}
	return 0
}

// dataExceptionClass begins the SQLSTATE of a failed cast or a division by zero.
const dataExceptionClass = "22"

func (*warehouse) Classify(err error) error {
	failure, ok := errors.AsType[*gosnowflake.SnowflakeError](err)
	switch {
	case !ok, failure.Number == noCurrentDatabase, failure.Number == noCurrentSchema: // which have that class too
		return err
	case failure.Number == missingObject:
		return dialects.OfKind(dialects.ErrNoTable, err)
	case failure.Number == lockTimeout, failure.Number == statementTimeout:
		return dialects.OfKind(dialects.ErrStalled, err)
	case strings.HasPrefix(failure.SQLState, dataExceptionClass):
		return dialects.OfKind(dialects.ErrBadValue, err)
	}
	return err
}

// advised is one of the server's errors on one line, with what to do about it.
type advised struct {
	error
	advice string
}

func (a advised) Unwrap() error { return a.error }

func (a advised) Error() string {
	return strings.TrimSuffix(prose.OneLine(a.error.Error()), ".") + "; " + a.advice
}

func explainSignIn(err error, config *gosnowflake.Config) error {
	checkAccount := fmt.Sprintf("check the account %s, which is written ORGANIZATION-ACCOUNT, and that this machine may reach it", config.Account)
	if failure, ok := errors.AsType[*url.Error](err); ok { // whose own text is mostly a request's URL
		return advised{fmt.Errorf("%s: %w", config.Host, failure.Err), checkAccount}
	}
	switch code(err) {
	case gosnowflake.ErrCodeFailedToConnect, gosnowflake.ErrFailedToAuth:
		return advised{fmt.Errorf("%s refused to sign anyone in", config.Host), checkAccount}
	case wrongPassword:
		return advised{err, "check the user " + config.User + " and the password; a service user needs a key pair or a token instead"}
	case wrongKey:
		return advised{err, fmt.Sprintf("check the account and the clock, and that DESCRIBE USER %s shows this key's RSA_PUBLIC_KEY_FP, %s", config.User, fingerprint(config.PrivateKey))}
	case wrongAccessToken:
		return advised{err, "check that the token is the user's and has not expired, and that the user has a network policy"}
	case wrongOAuthToken, expiredOAuthToken:
		return advised{err, "get a new token, or set token_file_path, which is read again at each sign-in"}
	case unknownRole, roleNotGranted:
		return advised{err, fmt.Sprintf("check the role's name, then GRANT ROLE %s TO USER %s", config.Role, config.User)}
	case missingDefault:
		return advised{err, fmt.Sprintf("check that the database %s, and any schema and warehouse in the URL, exist, and that %s has USAGE on each", config.Database, role(config))}
	}
	return err
}

func explain(err error, config *gosnowflake.Config, schema string) error {
	switch code(err) {
	case noWarehouse:
		return advised{err, fmt.Sprintf("add warehouse=NAME to the URL, and give %s USAGE on it", role(config))}
	case noCurrentDatabase:
		return advised{err, fmt.Sprintf("give %s USAGE on the database %s", role(config), config.Database)}
	case missingObject:
		return advised{err, fmt.Sprintf("if it exists, %s lacks a grant on it (docs/snowflake.md lists the grants)", role(config))}
	case insufficientPrivileges:
		return advised{err, fmt.Sprintf("%s needs USAGE, CREATE TABLE and CREATE VIEW on the schema %s, and must own the tables in it (docs/snowflake.md lists the grants)", role(config), schema)}
	case lockTimeout:
		return advised{err, "another transaction holds the table: SHOW LOCKS names it"}
	}
	return err
}

func role(config *gosnowflake.Config) string {
	if config.Role == "" {
		return "the user's default role"
	}
	return "the role " + config.Role
}
