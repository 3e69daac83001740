package gate

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/assay/assay/internal/prose"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

// WriteJUnit writes one test for each evaluator, so that a test fails exactly
// when the gate blocks: one case that got worse by chance fails no build.
func (r *Report) WriteJUnit(w io.Writer) error {
	suite := junitSuite{Name: r.Monitor}
	if r.Status == Broken {
		suite.Errors = 1
		suite.Cases = []junitCase{{Class: r.Monitor, Name: "gate", Error: &junitProblem{r.Grounds()[0], r.Error}}}
	}
	for _, e := range r.Evaluators {
		test := junitCase{Class: r.Monitor, Name: e.Name, Output: r.describe(e)}
		if len(e.Blocks) > 0 {
			suite.Failures++
			test.Failure = &junitProblem{strings.Join(e.Blocks, "; "), test.Output}
			test.Output = ""
		}
		suite.Cases = append(suite.Cases, test)
	}
	suite.Tests = len(suite.Cases)
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}

func (r *Report) describe(e Evaluator) string {
	lines := []string{fmt.Sprintf("mean %s, pass rate %s, on %s", number(&e.Mean), prose.Percent(e.PassRate), prose.Count(e.Scored, "case"))}
	list := func(how string, cases []CaseChange) {
		for _, c := range cases {
			if c.Evaluator == e.Name {
				lines = append(lines, fmt.Sprintf("%s %s (%s) %s", c.ID, how, c.movement(), prose.Brief(c.Reason, 300)))
			}
		}
	}
	list("got worse", r.Worse)
	list("fails", r.Failing)
	return strings.Join(lines, "\n")
}
