//! What a policy's author should be told: lines that have no effect, and examples that fail.

use std::ops::Range;

use super::flow::{self, Flow};
use super::layer::{Layer, Place, Rank, Topic};
use super::problem::Problem;
use super::selector::{Route, or_empty};
use super::setting::Key;
use super::stack::Bound;
use super::{Policy, detection};

impl Policy {
    /// The lines that are passed over because they would loosen what their layer may not.
    pub fn overruled(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        for layer in self.stack.layers().filter(|layer| layer.rank > Rank::Administrator) {
            let mut lines = self.loosening(layer);
            lines.sort_by_key(|(span, ..)| span.start);
            lines.dedup_by_key(|(span, ..)| span.start);
            for (span, topic, message) in lines {
                let is_users = self.stack.leaves_to_user(topic);
                let help = match layer.rank {
                    Rank::Project if is_users => format!(
                        "it is ignored, since an agent can edit a project's files; to apply it, \
                         pass --policy {}",
                        layer.name
                    ),
                    Rank::Group if is_users => format!(
                        "it is ignored unless the gateway's --policy has delegate = [\"{}\"]",
                        topic.name()
                    ),
                    rank => format!(
                        "{} unless the administrator's policy has delegate = [\"{}\"]",
                        if rank == Rank::Flag { "it is refused" } else { "it is ignored" },
                        topic.name()
                    ),
                };
                problems.push(layer.problem(&span, message, help));
            }
        }
        problems
    }

    /// Runs the examples of every custom rule. Gives how many there are, and those that fail.
    pub fn run_examples(&self) -> (usize, Vec<Problem>) {
        let (mut count, mut problems) = (0, Vec::new());
        for layer in self.stack.layers() {
            for rule in &layer.rules.custom {
                let examples = rule.examples.iter().map(|example| (example, true));
                let counter_examples = rule.counter_examples.iter().map(|example| (example, false));
                let finds = detection::trial(rule);
                for (example, is_wanted) in examples.chain(counter_examples) {
                    count += 1;
                    let (message, help) = match (finds(&example.value), is_wanted) {
                        (true, false) => {
                            ("the rule matches this counter-example", "narrow the rule")
                        }
                        (false, true) => (
                            "the rule finds nothing in this example",
                            match rule.fields.is_empty() {
                                true => "widen the rule, or correct the example",
                                false => {
                                    "show a field with its name, as in '{\"field\": \"value\"}'"
                                }
                            },
                        ),
                        _ => continue,
                    };
                    problems.push(layer.problem(&example.span, message.into(), help.into()));
                }
            }
        }
        (count, problems)
    }

    /// What is said when this policy comes into force.
    pub fn notices(&self) -> Vec<String> {
        let mut notices: Vec<String> = self.overruled().iter().map(Problem::to_string).collect();
        if self.is_report_only() {
            let place = self.stack.setting(Key::ReportOnly, Route::default()).place;
            notices.push(format!(
                "REPORT-ONLY MODE, set by {place}: NOTHING IS HIDDEN, and the model reads real values"
            ));
        }
        notices
    }

    fn loosening(&self, layer: &Layer) -> Vec<(Range<usize>, Topic, String)> {
        let (rules, mut lines) = (&layer.rules, Vec::new());
        let mut note = |topic, loose: &Layer, span: &Range<usize>, held: Place| {
            if std::ptr::eq(loose, layer) {
                lines.push((span.clone(), topic, format!("this is looser than {held}")));
            }
        };
        let kinds = self.stack.kinds();
        for setting in &rules.settings {
            let keys = match setting.key {
                Key::OtherActions => kinds.iter().copied().map(Key::Action).collect(),
                key => vec![key],
            };
            for (route, key) in
                setting.selector.samples().flat_map(|r| keys.iter().map(move |k| (r, *k)))
            {
                self.stack
                    .setting_noting(key, route, &mut |l, s, held| note(key.topic(), l, s, held));
            }
        }
        for rule in &rules.flows {
            for (route, path) in rule
                .selector
                .samples()
                .flat_map(|r| or_empty(&rule.selector.arguments).map(move |a| (r, a)))
            {
                for &kind in kinds {
                    let flow = Flow { kind, origin: None, route, argument: &[path] };
                    flow::decide(&self.stack, &flow, &mut |l, s, held| {
                        note(Topic::Restore, l, s, held)
                    });
                }
            }
        }

        let is_bound = |topic| self.stack.bound(layer.rank, topic) != Bound::Free;
        if let Some(never) = rules.never.as_ref().filter(|_| is_bound(Topic::Never)) {
            let message = "a never-list lets values through".into();
            lines.push((never.span.clone(), Topic::Never, message));
        }
        for rule in rules.languages.iter().filter(|_| is_bound(Topic::Language)) {
            let message = "setting a language changes how values are quoted".into();
            lines.push((rule.span.clone(), Topic::Language, message));
        }
        if let Some(neural) = &rules.neural
            && neural.value.as_deref() != detection::neural(&self.stack)
            && is_bound(Topic::Neural)
        {
            let message = "this changes which model finds names".into();
            lines.push((neural.span.clone(), Topic::Neural, message));
        }
        lines
    }
}
