package inspect

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

func graphCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "graph", Short: "Draw the pipelines, as a tree, DOT or Mermaid", Args: cobra.NoArgs,
		Example: "  bitflowctl graph --pods --search host=db-1\n  bitflowctl graph -o dot | dot -Tsvg >pipelines.svg",
	}
	format := show.AddFormat(command, "tree", "dot", "mermaid")
	addAllNamespaces(command)
	request := &pb.GetGraphRequest{}
	pods := command.Flags().Bool("pods", false, "show single sources and pods")
	command.Flags().StringVar(&request.Search, "search", "", "show only the sources, steps and pods that these `words` find, and all that follows from them")
	command.Flags().Int32Var(&request.Limit, "limit", 25, "with --pods, the most to show for one step; at most 1000")
	return connected(command, func(ctx context.Context, c *call) error {
		request.Namespace = c.Namespace
		if *pods {
			request.Expand = []string{"*"}
		}
		graph, err := c.GetGraph(ctx, request)
		if err != nil {
			return err
		}
		draw := map[string]func(*show.Page, *pb.GetGraphResponse){"tree": c.drawTree, "dot": c.drawDOT, "mermaid": c.drawMermaid}[format.Name]
		return format.Print(c.out, graph, func(page *show.Page) { draw(page, graph) })
	})
}

// ends returns the vertices at which edges can end.
func ends(vertex *pb.Vertex) []*pb.Vertex {
	if members := vertex.GetMembers(); len(members) > 0 {
		return members
	}
	return []*pb.Vertex{vertex}
}

func detailOf(vertex *pb.Vertex) string {
	detail := vertex.GetDetail()
	// The detail has a pod's group already.
	if subject := vertex.GetSubject(); subject != vertex.GetName() && !strings.HasPrefix(detail, subject) {
		detail += "; for " + subject
	}
	if vertex.GetConnectivity() != "" {
		detail += "; " + vertex.GetConnectivity()
	}
	if vertex.GetRegion() != "" {
		detail += "; region " + vertex.GetRegion() + ": " + vertex.GetRegionState()
	}
	return detail
}

func (c *call) drawTree(page *show.Page, graph *pb.GetGraphResponse) {
	if len(graph.GetVertices()) == 0 {
		page.Line("There are no sources or steps to show.")
	}
	var all []*pb.Vertex
	byID, next, fed, drawn := map[string]*pb.Vertex{}, map[string][]string{}, map[string]bool{}, map[string]bool{}
	for _, vertex := range graph.GetVertices() {
		for _, end := range ends(vertex) {
			if end.GetKind() == pb.VertexKind_VERTEX_KIND_OTHERS {
				end.Detail = "of " + vertex.GetName()
			}
			all, byID[end.GetId()] = append(all, end), end
		}
	}
	for _, edge := range graph.GetEdges() {
		next[edge.GetFrom()], fed[edge.GetTo()] = append(next[edge.GetFrom()], edge.GetTo()), true
	}

	var draw func(vertex *pb.Vertex, branch, indent string)
	draw = func(vertex *pb.Vertex, branch, indent string) {
		name := show.ToneOf(vertex.GetHealth()).Of(c.nameOf(vertex))
		if drawn[vertex.GetId()] {
			page.Line(branch, name, show.Faint.Of("  (see above)"))
			return
		}
		drawn[vertex.GetId()] = true
		page.Line(branch, name, show.Faint.Of("  ("+detailOf(vertex)+")"), "  ", vertex.GetMessage())
		for i, id := range next[vertex.GetId()] {
			if i < len(next[vertex.GetId()])-1 {
				draw(byID[id], indent+"├── ", indent+"│   ")
			} else {
				draw(byID[id], indent+"└── ", indent+"    ")
			}
		}
	}
	// Steps can feed each other, though no sample goes round: the second pass draws such rings.
	for _, roots := range []bool{true, false} {
		for _, vertex := range all {
			if !drawn[vertex.GetId()] && (!roots || !fed[vertex.GetId()]) {
				draw(vertex, "", "")
			}
		}
	}
}

// notation is a language for graphs.
type notation struct {
	begin, end, beginGroup, endGroup, vertex, edge string
	quote                                          func(string) string
}

func (c *call) drawDOT(page *show.Page, graph *pb.GetGraphResponse) {
	c.drawIn(page, graph, notation{
		begin: "digraph bitflow { rankdir=LR; node [shape=box, style=rounded];", end: "}",
		beginGroup: `  subgraph cluster_%s { label="%s";`, endGroup: "  }", vertex: `  %s [label="%s\n%s"];`, edge: `  %s -> %s [label="%d"];`,
		quote: strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace,
	})
}

func (c *call) drawMermaid(page *show.Page, graph *pb.GetGraphResponse) {
	c.drawIn(page, graph, notation{
		begin: "flowchart LR", beginGroup: `  subgraph %s ["%s"]`, endGroup: "  end", vertex: `  %s["%s<br>%s"]`, edge: "  %s -- %[3]d --> %[2]s",
		quote: strings.NewReplacer("#", "#35;", `"`, "#34;", "<", "#60;", ">", "#62;", "&", "#38;", "`", "#96;", "%", "#37;").Replace,
	})
}

func (c *call) drawIn(page *show.Page, graph *pb.GetGraphResponse, n notation) {
	page.Line(n.begin)
	ids := map[string]string{}
	for i, vertex := range graph.GetVertices() {
		if len(vertex.GetMembers()) > 0 {
			page.Line(fmt.Sprintf(n.beginGroup, fmt.Sprint("g", i), n.quote(c.nameOf(vertex))))
		}
		for _, end := range ends(vertex) {
			ids[end.GetId()] = fmt.Sprint("v", len(ids))
			page.Line(fmt.Sprintf(n.vertex, ids[end.GetId()], n.quote(c.nameOf(end)), n.quote(detailOf(end))))
		}
		if len(vertex.GetMembers()) > 0 {
			page.Line(n.endGroup)
		}
	}
	for _, edge := range graph.GetEdges() {
		page.Line(fmt.Sprintf(n.edge, ids[edge.GetFrom()], ids[edge.GetTo()], edge.GetStreams()))
	}
	if n.end != "" {
		page.Line(n.end)
	}
}
