package prometheus

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/promql/parser"
)

// query is one --query, and what can be told from its text.
type query struct {
	text string
	// given is the name from NAME=QUERY, and derived is for series that come without one.
	given, derived string
	// selector is set if that is all there is to the query.
	selector string
	// reads are the selectors anywhere in it.
	reads []string
}

// named cannot match PromQL, in which a name is never followed by a lone equals sign.
var named = regexp.MustCompile(`(?s)^\s*([a-zA-Z_][\w:]*)\s*=\s*([^=~\s].*)$`)

// parseQuery leaves it to the server to refuse a query: that may know more than this parser does.
func parseQuery(text string) query {
	q := query{text: text, derived: "query"}
	if match := named.FindStringSubmatch(text); match != nil {
		q.given, q.text = match[1], match[2]
	}
	expr, err := parser.NewParser(parser.Options{EnableExperimentalFunctions: true}).ParseExpr(q.text)
	if err != nil {
		return q
	}
	var metrics, operations []string
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		switch n := node.(type) {
		case *parser.VectorSelector:
			q.reads = appendNew(q.reads, (&parser.VectorSelector{Name: n.Name, LabelMatchers: n.LabelMatchers}).String())
			metrics = appendNew(metrics, n.Name)
		case *parser.Call:
			operations = appendNew(operations, n.Func.Name)
		case *parser.AggregateExpr:
			operations = appendNew(operations, n.Op.String())
		}
		return nil
	})
	if _, bare := expr.(*parser.VectorSelector); bare && expr.String() == q.reads[0] { // An offset would show in the first.
		q.selector = q.reads[0]
	}
	q.derived = deriveName(metrics, operations)
	return q
}

// verbatim reports whether the query gives series as they are stored, under their own names.
func (q query) verbatim() bool { return q.selector != "" && q.given == "" }

// deriveName follows the convention for recording rules: requests_total:sum_rate.
// A mere rate keeps the counter's name, as it does with `scrape --rates`, so that the same tuning flags match it.
func deriveName(metrics, operations []string) string {
	if len(operations) == 1 && (operations[0] == "rate" || operations[0] == "irate") {
		operations = nil
	}
	return cmp.Or(strings.Join(appendNew(metrics, strings.Join(operations, "_")), ":"), "query")
}

func appendNew(list []string, item string) []string {
	if item == "" || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
