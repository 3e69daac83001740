package check

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/monitors"
)

const projectURL = "project:///"

// schemaFiles resolves a $ref to another of the project's files, and to nothing else.
type schemaFiles struct {
	files fs.FS
	// read holds every document, spelled one way, for the check's fingerprint.
	read []string
}

func (l *schemaFiles) Load(url string) (any, error) {
	name, inProject := strings.CutPrefix(url, projectURL)
	if !inProject {
		return nil, errors.New("a $ref can name only a file in the project")
	}
	text, err := monitors.ReadFile(l.files, name)
	if err != nil {
		return nil, err
	}
	return l.parse(text)
}

func (l *schemaFiles) parse(text string) (any, error) {
	document, err := readJSON(text)
	if err != nil {
		return nil, err
	}
	spelled, err := json.Marshal(document)
	l.read = append(l.read, string(spelled))
	return document, err
}

// compileSchema takes JSON, or the path of a file. It also returns the schema's text.
func compileSchema(source string, files fs.FS) (*jsonschema.Schema, string, error) {
	loader := &schemaFiles{files: files}
	url := projectURL + "inline"
	var document any
	var err error
	if strings.HasPrefix(strings.TrimSpace(source), "{") {
		document, err = loader.parse(source)
	} else {
		url = projectURL + strings.ReplaceAll(source, `\`, "/")
		document, err = loader.Load(url)
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(loader)
	compiler.AssertFormat()
	if err == nil {
		err = compiler.AddResource(url, document)
	}
	if err != nil {
		return nil, "", err
	}
	schema, err := compiler.Compile(url)
	if err != nil {
		return nil, "", fmt.Errorf("is not a JSON Schema: %s", joinCauses(strings.ReplaceAll(err.Error(), projectURL, "")))
	}
	slices.Sort(loader.read)
	return schema, strings.Join(loader.read, "\n"), nil
}

// violation says how a text fails a schema, or is empty.
func violation(schema *jsonschema.Schema, text string) string {
	value, err := readJSON(text)
	if err != nil {
		return "It " + err.Error()
	}
	if err := schema.Validate(value); err != nil {
		// The first line names the schema. The others come in no fixed order.
		causes := strings.Split(err.Error(), "\n")
		causes = causes[min(1, len(causes)-1):]
		slices.Sort(causes)
		return joinCauses(judge.Shorten(judge.MaskCredentials(strings.Join(causes, "\n")), 1000))
	}
	return ""
}

// joinCauses turns the library's indented list into one line.
func joinCauses(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimLeft(line, " -")
	}
	return strings.Join(lines, "; ")
}
