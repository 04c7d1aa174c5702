//! Diagrams. Nodes are numbered, and labels are escaped, so no label can add to a diagram's syntax.

use std::fmt::Write;

use petgraph::visit::EdgeRef;

use crate::{CausalChain, Relation, Role};

impl CausalChain {
    /// A Mermaid flowchart. Root causes are hexagons, symptoms are rounded, and undeclared events
    /// are dashed.
    pub fn to_mermaid(&self) -> String {
        let mut out = String::from("flowchart TD\n");
        for (index, node) in self.graph.node_indices().zip(self.nodes()) {
            let (open, close) = match self.role_of(index) {
                Role::RootCause => ("{{", "}}"),
                Role::Symptom => ("([", "])"),
                Role::Intermediate | Role::Isolated => ("[", "]"),
            };
            let label = escape(&node.label, |c| {
                let is_safe = !c.is_ascii() || c.is_alphanumeric() || " -.,/'?!".contains(c);
                (!is_safe).then(|| format!("#{};", u32::from(c)))
            });
            let _ = writeln!(out, "    n{}{open}\"{label}\"{close}", index.index());
            if !node.declared {
                let _ = writeln!(out, "    style n{} stroke-dasharray: 4", index.index());
            }
        }
        for edge in self.graph.edge_references() {
            let arrow = match edge.weight() {
                Relation::Causes => "-->",
                Relation::Inhibits => "--x|inhibits|",
                Relation::Precedes => "-.->|precedes|",
                Relation::Correlates => "-.-|correlates|",
            };
            let _ =
                writeln!(out, "    n{} {arrow} n{}", edge.source().index(), edge.target().index());
        }
        out
    }

    /// A Graphviz graph, drawn as [`to_mermaid`](Self::to_mermaid) draws it.
    pub fn to_dot(&self) -> String {
        let mut out = String::from("digraph causal_chain {\n");
        for (index, node) in self.graph.node_indices().zip(self.nodes()) {
            let shape = match self.role_of(index) {
                Role::RootCause => "hexagon",
                Role::Symptom => "ellipse",
                Role::Intermediate | Role::Isolated => "box",
            };
            let label = escape(&node.label, |c| match c {
                '"' | '\\' => Some(format!("\\{c}")),
                '&' => Some("&amp;".to_owned()),
                _ => None,
            });
            let style = if node.declared { "" } else { ", style=dashed" };
            let _ =
                writeln!(out, "    n{} [label=\"{label}\", shape={shape}{style}];", index.index());
        }
        for edge in self.graph.edge_references() {
            let look = match edge.weight() {
                Relation::Causes => "",
                Relation::Inhibits => " [label=inhibits, arrowhead=tee]",
                Relation::Precedes => " [label=precedes, style=dotted]",
                Relation::Correlates => " [label=correlates, style=dotted, dir=none]",
            };
            let _ = writeln!(
                out,
                "    n{} -> n{}{look};",
                edge.source().index(),
                edge.target().index()
            );
        }
        out + "}\n"
    }
}

/// A label on one line, with nothing in it that a terminal would obey.
fn escape(label: &str, special: impl Fn(char) -> Option<String>) -> String {
    let mut escaped = String::with_capacity(label.len());
    for c in label.trim().chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        let c = if c.is_control() || c.is_whitespace() || reorders { ' ' } else { c };
        match special(c) {
            Some(code) => escaped.push_str(&code),
            None => escaped.push(c),
        }
    }
    escaped
}
