//! Merges the ranks' stacks into one tree of functions, says what each stack is doing, and lays the tree
//! out as a flame graph.

use rustc_hash::FxHashMap;

use crate::model::{Caller, Code, CodeId, Frame, Line, Nanos, Origin, PlaceId};
use crate::summary::{Activity, FlameBar};

/// Narrower bars are left out, which bounds the graph's size.
const LEAST_SHARE: f64 = 0.001;
const DEEPEST: u32 = 48;
const ROOT: u32 = 0;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Label {
    Function(CodeId),
    UnknownCallers,
    Runtime(Activity),
}

struct Node {
    label: Label,
    parent: u32,
    children: Vec<u32>,
    /// With all that it calls.
    time: Nanos,
}

pub struct CallTree<'a> {
    pub code: &'a Code,
    nodes: Vec<Node>,
    ids: FxHashMap<(u32, Label), u32>,
}

/// A line of a place.
pub type LineId = (PlaceId, u8);

/// What is known of a stack that ends in some frame.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub activity: Activity,
    pub line: LineId,
    /// The innermost line of the user's own; without debug information, of the program's.
    pub from: Option<LineId>,
    pub is_whole: bool,
    node: u32,
    /// Whether the frame has a bar even when it calls on. Those of start-up and the runtimes have none.
    has_bar: bool,
}

impl<'a> CallTree<'a> {
    pub fn new(code: &'a Code) -> Self {
        let root =
            Node { label: Label::UnknownCallers, parent: ROOT, children: Vec::new(), time: Nanos::ZERO };
        Self { code, nodes: vec![root], ids: FxHashMap::default() }
    }

    pub fn line(&self, (place, line): LineId) -> &'a Line {
        &self.code.places[place.index()].0[usize::from(line)]
    }

    pub fn name(&self, function: CodeId) -> &'a str {
        &self.code.functions[function.index()].name
    }

    /// `solve (src/solve.c:88)`.
    pub fn describe(&self, line: LineId) -> String {
        format!("{} ({})", self.name(self.line(line).function), self.line(line).label)
    }

    fn child(&mut self, parent: u32, label: Label) -> u32 {
        *self.ids.entry((parent, label)).or_insert_with(|| {
            let id = self.nodes.len() as u32;
            self.nodes.push(Node { label, parent, children: Vec::new(), time: Nanos::ZERO });
            self.nodes[parent as usize].children.push(id);
            id
        })
    }

    pub fn leaves(&mut self, frames: &[Frame]) -> Vec<Leaf> {
        let mut leaves: Vec<Leaf> = Vec::with_capacity(frames.len());
        for frame in frames {
            let start = |node, is_whole| Leaf {
                activity: Activity::Compute,
                line: (frame.place, 0),
                from: None,
                is_whole,
                node,
                has_bar: false,
            };
            let mut leaf = match frame.caller {
                Caller::Nobody => start(ROOT, true),
                Caller::Unknown => start(self.child(ROOT, Label::UnknownCallers), false),
                Caller::Frame(caller) => leaves[caller as usize],
            };
            let caller = matches!(frame.caller, Caller::Frame(_)).then_some(leaf.line);
            let is_programs = |line: &LineId| self.origin(self.line(*line)) == Origin::Program;
            let has_users = leaf.from.is_some_and(|from| self.line(from).is_users);
            leaf.from = if has_users { leaf.from } else { caller.filter(is_programs).or(leaf.from) };
            for (index, line) in (0..=u8::MAX).zip(&self.code.places[frame.place.index()].0) {
                (leaf.activity, leaf.has_bar) = match self.origin(line) {
                    Origin::Program => (Activity::Compute, frame.caller != Caller::Nobody),
                    Origin::System => {
                        (leaf.activity, leaf.activity == Activity::Compute && leaf.node != ROOT)
                    }
                    Origin::Mpi => (Activity::Mpi, true),
                    Origin::Threading => (Activity::Threading, false),
                    Origin::Tracer => (Activity::Tracer, false),
                };
                leaf.line = (frame.place, index);
                leaf.from = if line.is_users { Some(leaf.line) } else { leaf.from };
                if leaf.has_bar {
                    leaf.node = self.child(leaf.node, Label::Function(line.function));
                }
            }
            leaves.push(leaf);
        }
        leaves
    }

    fn origin(&self, line: &Line) -> Origin {
        self.code.functions[line.function.index()].origin
    }

    pub fn add(&mut self, leaf: &Leaf, time: Nanos) {
        let mut node = match leaf.activity {
            _ if leaf.has_bar => leaf.node,
            Activity::Compute => self.child(leaf.node, Label::Function(self.line(leaf.line).function)),
            activity => self.child(leaf.node, Label::Runtime(activity)),
        };
        while node != ROOT {
            self.nodes[node as usize].time += time;
            node = self.nodes[node as usize].parent;
        }
        self.nodes[ROOT as usize].time += time;
    }

    /// Each function's time with all that it calls. A recursive call counts once.
    pub fn totals(&self) -> FxHashMap<CodeId, Nanos> {
        let mut totals = FxHashMap::<_, Nanos>::default();
        for node in &self.nodes {
            let mut callers =
                std::iter::successors(Some(node.parent), |&id| Some(self.nodes[id as usize].parent))
                    .take_while(|&id| id != ROOT);
            if let Label::Function(function) = node.label
                && !callers.any(|id| self.nodes[id as usize].label == node.label)
            {
                *totals.entry(function).or_default() += node.time;
            }
        }
        totals
    }

    pub fn bars(&self) -> Vec<FlameBar> {
        let mut bars = Vec::new();
        self.lay_out(ROOT, 0, Nanos::ZERO, &mut bars);
        bars
    }

    fn lay_out(&self, parent: u32, depth: u32, mut start: Nanos, bars: &mut Vec<FlameBar>) {
        let least_s = LEAST_SHARE * self.nodes[ROOT as usize].time.seconds();
        let mut children = self.nodes[parent as usize].children.clone();
        children.sort_by_key(|&id| std::cmp::Reverse(self.nodes[id as usize].time));
        for id in children
            .into_iter()
            .take_while(|&id| depth < DEEPEST && self.nodes[id as usize].time.seconds() > least_s)
        {
            let Node { label, time, .. } = self.nodes[id as usize];
            let (function, activity) = match label {
                Label::Function(id) if self.code.functions[id.index()].origin == Origin::Mpi => {
                    (self.name(id), Activity::Mpi)
                }
                Label::Function(id) => (self.name(id), Activity::Compute),
                Label::UnknownCallers => ("(unknown callers)", Activity::Compute),
                Label::Runtime(Activity::Tracer) => ("(ptrace-run)", Activity::Tracer),
                Label::Runtime(activity) => ("(threading runtime)", activity),
            };
            bars.push(FlameBar {
                function: function.into(),
                activity,
                depth,
                start_s: start.seconds(),
                time_s: time.seconds(),
            });
            self.lay_out(id, depth + 1, start, bars);
            start += time;
        }
    }
}
