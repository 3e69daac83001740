package snowflake

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// fillFromConnection adds a table of connections.toml. The driver's own reader
// cannot be given a name, and takes no passphrase for a key.
func (s settings) fillFromConnection(name string) error {
	file, err := connectionsFile()
	if err != nil {
		return err
	}
	info, err := os.Stat(file)
	if err != nil {
		return fmt.Errorf("%w; set SNOWFLAKE_HOME to the folder that holds connections.toml", err)
	}
	if info.Mode().Perm()&0o022 != 0 {
		return fmt.Errorf("others can change %[1]s, and so where its secrets are sent; run chmod 600 %[1]s", file)
	}
	var tables map[string]any
	if _, err := toml.DecodeFile(file, &tables); err != nil {
		if broken, ok := errors.AsType[toml.ParseError](err); ok { // whose message may quote a secret
			return fmt.Errorf("%s is not valid TOML at line %d", file, broken.Position.Line)
		}
		return err
	}
	table, ok := tables[name].(map[string]any)
	if !ok {
		return fmt.Errorf("%s has no connection [%s]; it has: %s", file, name, strings.Join(slices.Sorted(maps.Keys(tables)), ", "))
	}
	for key, value := range table {
		s.fill(key, fmt.Sprint(value))
	}
	return nil
}

// connectionsFile looks where Snowflake's own clients do.
func connectionsFile() (string, error) {
	dir := os.Getenv("SNOWFLAKE_HOME")
	if dir == "" {
		dir = inHome("~/.snowflake")
		if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			dir, err = os.UserConfigDir()
			if err != nil {
				return "", err
			}
			dir = filepath.Join(dir, "snowflake")
		}
	}
	return filepath.Join(inHome(dir), "connections.toml"), nil
}

func inHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}
