package snowflake

import (
	"context"
	"database/sql/driver"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/assay/assay/dialects"
)

type connector struct {
	config  *gosnowflake.Config
	dialect Dialect
}

func (connector) Driver() driver.Driver { return gosnowflake.SnowflakeDriver{} }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	config := *c.config
	config.Params = maps.Clone(config.Params) // each session writes to its own
	if config.TokenFilePath != "" {           // the driver would send the file's last newline too
		token, err := os.ReadFile(config.TokenFilePath)
		if err != nil {
			return nil, fmt.Errorf("connect to Snowflake: token_file_path: %w", err)
		}
		config.Token = strings.TrimSpace(string(token))
		config.TokenFilePath = ""
	}
	conn, err := gosnowflake.NewConnector(gosnowflake.SnowflakeDriver{}, config).Connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("connect to Snowflake: %w", explainSignIn(err, c.config))
	}
	return &session{driverSession: conn.(driverSession), connector: c}, nil
}

type driverSession interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
	driver.Pinger
}

// session makes the driver's connection behave as the other warehouses' do.
type session struct {
	driverSession
	connector
}

func (s *session) ExecContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Result, error) {
	ctx = tagged(ctx)
	result, err := send(ctx, s, func() (driver.Result, error) { return s.driverSession.ExecContext(ctx, statement, args) })
	// A role may be given the schema without the right to create one. If it is missing, the next statement says so.
	if result == driver.ResultNoRows || statement == s.dialect.createSchema() && code(err) == insufficientPrivileges {
		return driver.RowsAffected(0), nil
	}
	return result, err
}

func (s *session) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	ctx = tagged(ctx)
	rows, err := send(ctx, s, func() (driver.Rows, error) { return s.driverSession.QueryContext(ctx, query, args) })
	if err != nil {
		return nil, err
	}
	return &typedRows{driverRows: rows.(driverRows)}, nil
}

func send[Result any](ctx context.Context, s *session, try func() (Result, error)) (Result, error) {
	result, err := try()
	if remedy := s.remedy(err); remedy != "" {
		if _, failed := s.driverSession.ExecContext(ctx, remedy, nil); failed == nil {
			result, err = try()
		}
	}
	if number := code(err); number == sessionGone || number == sessionTooOld {
		// The statement did not run, so the pool can send it again on a new session.
		return result, fmt.Errorf("%w: %w", driver.ErrBadConn, err)
	}
	return result, explain(err, s.config, s.dialect.Schema)
}

// remedy is the statement that readies a session for one that it would not compile.
// Few accounts need these, so they are not sent at every sign-in.
func (s *session) remedy(err error) string {
	const failOnError = "ai_sql_error_handling_use_fail_on_error"
	switch {
	case code(err) == noCurrentSchema && s.dialect.Schema != "": // a temporary table needs one
		return "use schema " + s.dialect.Schema
	case code(err) != 0 && strings.Contains(strings.ToLower(err.Error()), failOnError): // rules out an error a row
		return "alter session set " + failOnError + " = false"
	}
	return ""
}

type driverRows interface {
	driver.RowsColumnTypeDatabaseTypeName
	driver.RowsColumnTypePrecisionScale
}

// typedRows gives numbers and booleans as such, where the driver gives text.
type typedRows struct {
	driverRows
	types []dialects.Type
}

func (r *typedRows) Next(row []driver.Value) error {
	if err := r.driverRows.Next(row); err != nil {
		return err
	}
	for i, value := range row {
		if i == len(r.types) {
			_, scale, _ := r.ColumnTypePrecisionScale(i)
			r.types = append(r.types, typeNamed(r.ColumnTypeDatabaseTypeName(i), scale))
		}
		if text, ok := value.(string); ok {
			if typed, err := parse(text, r.types[i]); err == nil { // an integer past 64 bits stays text
				row[i] = typed
			}
		}
	}
	return nil
}

func parse(text string, as dialects.Type) (driver.Value, error) {
	switch as {
	case dialects.Integer:
		return strconv.ParseInt(text, 10, 64)
	case dialects.Float:
		return strconv.ParseFloat(text, 64)
	case dialects.Boolean:
		return strconv.ParseBool(text)
	default:
		return text, nil
	}
}
