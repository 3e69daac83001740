package snowflake

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/jmoiron/sqlx/reflectx"
	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/assay/assay/dialects"
)

// idleSession is how long an unused session stays open, so that nothing is sent between runs.
const idleSession = 5 * time.Minute

type warehouse struct {
	Dialect
	db      *sqlx.DB
	timeout time.Duration
}

// quietDriver must run before the first connection, at which the driver would
// probe cloud metadata addresses and load a native library, both only for its
// telemetry. Signing in by workload identity needs neither.
var quietDriver = sync.OnceValue(func() error {
	return errors.Join(
		os.Setenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true"),
		os.Setenv("SF_DISABLE_MINICORE", "true"),
		gosnowflake.GetLogger().SetLogLevel("off"), // it would print each error a second time
	)
})

// Driver is Snowflake, as a source and as a warehouse. Its roles decide which writes are possible.
var Driver = dialects.Driver{
	Dialect: func(schema string) dialects.Dialect { return Dialect{Schema: schema} },
	OpenSource: func(ctx context.Context, options dialects.Options) (dialects.Source, error) {
		return Open(ctx, options)
	},
	OpenWarehouse: Open,
}

// Open signs in to the account that a snowflake:// URL names. It sends no statement.
func Open(ctx context.Context, options dialects.Options) (dialects.Warehouse, error) {
	if err := quietDriver(); err != nil {
		return nil, err
	}
	config, err := readConfig(options)
	if err != nil {
		return nil, fmt.Errorf("connect to Snowflake: %w", err)
	}
	dialect := Dialect{options.Schema}
	db := sqlx.NewDb(sql.OpenDB(connector{config, dialect}), "snowflake")
	db.Mapper = reflectx.NewMapperTagFunc("db", strings.ToUpper, strings.ToUpper)
	db.SetMaxIdleConns(8)
	db.SetConnMaxIdleTime(idleSession)
	first, err := db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &warehouse{dialect, db, options.StatementTimeout()}, first.Close()
}

func (w *warehouse) DB() *sqlx.DB { return w.db }
func (w *warehouse) Close() error { return w.db.Close() }

func (w *warehouse) StatementTimeout() time.Duration { return w.timeout }

// tagged passes the context's tag on to the driver.
func tagged(ctx context.Context) context.Context {
	if tag, found := dialects.TagOf(ctx); found {
		return gosnowflake.WithQueryTag(ctx, queryTag(tag.Monitor, tag.RunID))
	}
	return ctx
}

func queryTag(monitor, runID string) string {
	tag, _ := json.Marshal(struct {
		App     string `json:"app"`
		Monitor string `json:"monitor,omitempty"`
		Run     string `json:"run,omitempty"`
	}{"assay", monitor, runID})
	return string(tag)
}

// Conflicted is true of a deadlock alone: writers otherwise wait their turn, and
// a wait that timed out is not worth another.
func (*warehouse) Conflicted(err error) bool {
	failure, ok := errors.AsType[*gosnowflake.SnowflakeError](err)
	return ok && strings.Contains(strings.ToLower(failure.Message), "deadlock")
}

func (*warehouse) TypeOf(column *sql.ColumnType) dialects.Type {
	_, scale, _ := column.DecimalSize()
	return typeNamed(column.DatabaseTypeName(), scale)
}

func typeNamed(name string, scale int64) dialects.Type {
	switch name {
	case "TEXT":
		return dialects.Text
	case "FIXED":
		if scale == 0 {
			return dialects.Integer
		}
		return dialects.Float
	case "REAL":
		return dialects.Float
	case "BOOLEAN":
		return dialects.Boolean
	case "TIMESTAMP_NTZ", "TIMESTAMP_LTZ", "TIMESTAMP_TZ":
		return dialects.Timestamp
	case "VARIANT", "OBJECT", "ARRAY":
		return dialects.JSON
	}
	return dialects.Other
}
